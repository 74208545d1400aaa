// What the files say about their run, apart from the events: how it ended, and what is missing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/merged_run.h"

namespace gputap::analysis {

struct TraceSummary {
  std::string path;
  std::string command;
  std::string host;
  uint64_t duration_ns = 0;
  // The format that it was imported from, or empty.
  std::string source;
  // Absent where the file is cut short.
  std::optional<RunEnd> end;

  Ending ending() const { return end ? end->ending : Ending::kCommandEnded; }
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

struct RunDescription {
  // No process was killed, no work went unrecorded, and no file is cut short or damaged.
  bool is_complete() const { return problems.empty(); }
  // The notices that are not among the problems too.
  std::vector<std::string> remarks() const;
  uint64_t lost_events() const;
  // Whether some process was recorded at the light depth.
  bool is_light() const;

  std::vector<TraceSummary> traces;
  // Each such as "rank 3 exited with status 1". Empty where the job ended well.
  std::vector<std::string> failures;
  std::vector<std::string> problems;
  std::vector<std::string> notices;
  std::map<LossCause, uint64_t> losses;
  // Of the longest-lived process that used a device. Absent where it was recorded throughout.
  std::optional<trace::WindowTotals> windows;
  std::vector<ProcessSummary> processes;
  // By the counter's name, where the trace says.
  std::map<std::string, std::string, std::less<>> counter_units;
};

// Call it after the events have been read, since that finds damage.
RunDescription describe_run(const trace::MergedRun& run);

}  // namespace gputap::analysis
