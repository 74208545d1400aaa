#pragma once

#include <string>
#include <vector>

#include "store/trace_file.h"

namespace gputap::cli {

// Opens the TRACE operands of a command: files, and folders at any depth. With none, it opens the newest
// trace in the current folder. A file that is named twice is opened once.
std::vector<store::TraceFile> open_traces(const std::vector<std::string>& operands);

}  // namespace gputap::cli
