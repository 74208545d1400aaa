// The input files of all three rocprofs: text with `pmc:` or `att:` lines, XML, and YAML or JSON with jobs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "counters/choice.h"

namespace gputap::counters {

// By a long flag's name, without its dashes.
using Settings = std::map<std::string, std::vector<std::string>>;

// One `pmc:` line, or one job.
struct InputJob {
  std::vector<std::string> counters;
  Choice choice;
  // What else a job says.
  Settings settings;
};

struct InputFile {
  // At least one.
  std::vector<InputJob> jobs;
  bool has_job_list = false;
  // Of keys that stand outside the jobs, and do nothing there.
  std::vector<std::string> warnings;
  // Of rocprofv2's `att:` file, as the flags that say the same.
  Settings thread_trace;
};

// Throws UsageError, with the line.
InputFile read_input_file(const std::string& path);

// rocprofv3's "[1-2],[5]".
Ranges parse_launches(const std::vector<std::string>& parts);

}  // namespace gputap::counters
