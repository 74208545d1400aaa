// Finds the imports that would count the same kernels again: copies, and files that were merged from others.
#pragma once

#include <vector>

#include "import/folder_runs.h"
#include "store/trace_file.h"

namespace gputap::formats {

// Takes them out of `imports`, and tells why.
void drop_repeated_traces(std::vector<store::TraceFile*>& imports, const Tell& tell);

}  // namespace gputap::formats
