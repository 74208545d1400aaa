// What `gputap report` says about one or more traces.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/answers/answers.h"
#include "analysis/durations.h"
#include "analysis/inspections.h"
#include "analysis/slice.h"
#include "analysis/telemetry_totals.h"
#include "analysis/windows.h"
#include "schema/records.h"
#include "store/trace_file.h"

namespace gputap::analysis {

struct TraceSummary {
  std::string path;
  std::string command;
  std::string host;
  uint64_t duration_ns = 0;
  // The format that it was imported from, or empty.
  std::string source;
  Ending ending{};
};

// One process of the operating system, through all the programs that it ran.
struct ProcessSummary {
  uint32_t pid = 0;
  Maybe32 rank;
  std::string host;
  std::string command;
  // Absent where the trace ends first.
  std::optional<ProcessEnd> end;
  std::map<std::string, std::string> properties;
};

// A device as one back end sees it: an Agent record with its strings.
struct DeviceDescription {
  Device record;
  std::string name;
  std::string vendor;
  std::string architecture;
  std::string driver;
  std::string identity;
};

struct CounterTotal {
  void add(double value, double weight) {
    sum += value * (weight != 0 ? weight : 1);
    weights += weight != 0 ? weight : 1;
    is_ratio = is_ratio || weight != 0;
    greatest = count++ == 0 ? value : std::max(greatest, value);
  }
  double mean() const { return sum / weights; }
  // Of an amount its sum, and of a ratio that of the summed counters.
  double overall() const { return is_ratio ? mean() : sum; }

  double sum = 0;
  double weights = 0;
  double greatest = 0;
  uint64_t count = 0;
  bool is_ratio = false;
};

using CounterTotals = std::map<std::string, CounterTotal, std::less<>>;

// One physical device, over all the processes and files that used it.
struct DeviceSummary {
  // As seen by the first back end that gave it work.
  DeviceDescription agent;
  std::string host;
  uint64_t operations = 0;
  // Without the pauses.
  uint64_t span_ns = 0;
  uint64_t busy_ns = 0;
  CounterTotals samples;
};

// Events of one kind that share a name.
struct Group {
  uint64_t count() const { return durations.count() + untimed; }

  std::string name;
  // Of a range or mark.
  std::string domain;
  Durations durations;
  // Of copies and fills: the bytes of those whose size is known, and of those that also took a device's time.
  uint64_t bytes = 0;
  uint64_t timed_bytes = 0;
  uint64_t sized_ns = 0;
  bool has_bytes = false;
  // Of calls.
  uint64_t failed = 0;
  // Of kernels.
  uint64_t untimed = 0;
  uint64_t serialized = 0;
  CounterTotals counters;
};

// A launch or range that had not ended when its process or the trace did.
struct OpenItem {
  std::string name;
  uint32_t pid = 0;
  Maybe32 rank;
  uint32_t thread = 0;
  uint64_t begin_ns = 0;
};

struct MemoryUse {
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t allocated_bytes = 0;
};

struct CodeUse {
  uint64_t loads = 0;
  uint64_t unloads = 0;
  uint64_t loaded_bytes = 0;
};

struct KernelEstimate {
  uint64_t count = 0;
  uint64_t total_ns = 0;
};

struct Summary {
  // No process was killed, no work went unrecorded, and no file is cut short or damaged.
  bool is_complete() const { return problems.empty(); }
  // The notices that are not among the problems too.
  std::vector<std::string> remarks() const;
  uint64_t lost_events() const;
  // For all the time that `windows` are a sample of.
  KernelEstimate estimate() const;

  std::vector<TraceSummary> traces;
  std::vector<std::string> problems;
  std::vector<std::string> notices;
  std::map<LossCause, uint64_t> losses;
  // Of the longest-lived process that used a device. Absent where it was recorded throughout.
  std::optional<WindowTotals> windows;
  std::vector<ProcessSummary> processes;
  // An NVIDIA GPU is one device, and can be both a CUDA and an OpenCL agent.
  std::vector<DeviceDescription> agents;
  std::vector<DeviceSummary> devices;
  // Each by falling total time.
  std::vector<Group> kernels;
  std::vector<Group> copies;
  std::vector<Group> fills;
  std::vector<Group> calls;
  std::vector<Group> operators;
  std::vector<Group> ranges;
  std::vector<Group> marks;
  // The longest dispatch first.
  std::vector<InspectionSummary> inspections;
  // By host, and there the GPUs before the host itself.
  std::vector<TelemetrySummary> telemetry;
  // By the counter's name, where the trace says.
  std::map<std::string, std::string, std::less<>> counter_units;
  std::map<MemoryKind, MemoryUse> memory;
  Durations barriers;
  CodeUse code;
  // Each oldest first.
  std::vector<OpenItem> unfinished;
  std::vector<OpenItem> open_ranges;
  Answers answers;
};

// Gets the share of the work that is done, from 0 to 1.
using Progress = std::function<void(double)>;

// Streams through the files. Memory grows with the number of different names, not of events.
Summary summarise(std::span<store::TraceFile> files, const Selection& selection = {},
                  const Progress& progress = {});

}  // namespace gputap::analysis
