// Sorts opened traces into runs, for a command that keeps runs apart.
#pragma once

#include <string>
#include <vector>

#include "import/inputs.h"
#include "store/trace_file.h"

namespace gputap::formats {

struct NamedRun {
  std::string name;
  std::vector<store::TraceFile> files;
  // For the user, where the files may not be of one run all the same.
  std::string mixture;
};

// Each of `operands` was opened from one file or folder. It is a run, except that files of different ranks
// make one together, and that a folder can give several.
std::vector<NamedRun> named_runs(std::vector<Inputs> operands);

}  // namespace gputap::formats
