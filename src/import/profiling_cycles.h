// On a schedule, torch.profiler writes a file for each stretch of steps that it records.
#pragma once

#include <vector>

#include "store/trace_file.h"

namespace gputap::formats {

// Makes one trace of the files of each process, with a pause from each to the next. It takes the place of
// the first, and the others are taken out of `imports`.
void join_profiling_cycles(std::vector<store::TraceFile*>& imports);

}  // namespace gputap::formats
