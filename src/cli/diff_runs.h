// Sorts the traces of one side of `diff` into runs.
#pragma once

#include <string>
#include <vector>

#include "import/folder_runs.h"
#include "store/trace_file.h"

namespace gputap::cli {

struct NamedRun {
  std::string name;
  std::vector<store::TraceFile> files;
};

// Each operand is a run, except that files of different ranks make one, and that a folder can give several.
std::vector<NamedRun> open_runs(const std::vector<std::string>& operands, formats::RunChoice choice,
                                std::vector<std::string>& warnings);

}  // namespace gputap::cli
