// From the counters that the user names to a plan for this machine's GPUs, before the command starts.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "counters/input_file.h"
#include "counters/shares.h"
#include "record/recorder.h"
#include "record/setup/probe.h"

namespace gputap::record {

// As the user gave them.
struct CounterArguments {
  bool needs_every_launch() const { return !names.empty() || !input_file.empty() || !inspection.empty(); }

  // Metrics and presets.
  std::vector<std::string> names;
  std::string input_file;
  std::vector<std::string> metrics_files;
  counters::Choice choice;
  // 0 counts dispatches.
  uint64_t sample_interval_ns = 0;
  // The flags for a thread trace and for PC sampling, as they were typed.
  counters::Settings inspection;
  counters::Rotation rotation;
};

// The GPUs that have counters.
class CountingGpus {
 public:
  explicit CountingGpus(std::string program) : program_(std::move(program)) {}

  // The first call probes the machine.
  std::set<std::string> architectures(const counters::Ranges& chosen);
  // After that.
  std::vector<uint32_t> numbers(const counters::Ranges& chosen) const;
  std::vector<uint32_t> amd_nodes(const counters::Ranges& chosen) const;
  // Null where none of `architectures` is NVIDIA's.
  void* cupti(const std::set<std::string>& architectures) const;

 private:
  std::string program_;
  std::optional<ProbeResult> probe_;
};

// Fills in all that `options` says of counters, inspections and chosen work. Throws counters::UsageError.
void plan_counters(CounterArguments arguments, CountingGpus& gpus, RecordOptions& options);

// Such as "the counters need 2 runs of the command". Empty where one pass does.
std::string cost_of(const counters::Plans& plans);

}  // namespace gputap::record
