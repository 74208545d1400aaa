// Chooses the traces that a command's operands stand for, and opens them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "import/folder_runs.h"
#include "store/trace_file.h"

namespace gputap::formats {

// A search for traces does not enter folders of this name.
inline constexpr std::string_view kEarlierFolder = ".gputap-earlier";

struct Inputs {
  std::vector<store::TraceFile> files;
  // All that was read. Several can make one trace.
  std::vector<std::filesystem::path> paths;
  std::vector<std::filesystem::path> folders;
  // For the user, where they are not of one run.
  std::string mixture;
};

// Takes files of any format, and folders at any depth. With none, it opens the newest trace in the current
// folder. A file that is named twice is opened once.
Inputs open_inputs(std::span<const std::string> operands, RunChoice run, const Tell& tell,
                   const Progress& progress);

}  // namespace gputap::formats
