#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cli/folder_runs.h"
#include "store/trace_file.h"

namespace gputap::cli {

struct Traces {
  std::vector<store::TraceFile> files;
  // All that was read. Several can make one trace.
  std::vector<std::filesystem::path> paths;
  std::vector<std::filesystem::path> folders;
  // What was said where they are not of one run.
  std::string mixture;
};

// Opens the TRACE operands of a command: files of any format, and folders at any depth. With none, it opens
// the newest trace in the current folder. A file that is named twice is opened once.
Traces open_traces(const std::vector<std::string>& operands, RunChoice run = {});

// For output that has no place to say what is missing. Call it last, since reading finds damage.
void warn_of_gaps(std::span<store::TraceFile> files);

}  // namespace gputap::cli
