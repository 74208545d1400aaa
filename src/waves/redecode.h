// For a trace that was recorded on a machine without AMD's decoder, and is opened on one that has it.
#pragma once

#include "store/trace_file.h"

namespace gputap::waves {

// A temporary copy with its thread traces decoded in full, or the same file where there is nothing to gain.
store::TraceFile with_thread_traces_decoded(store::TraceFile file);

}  // namespace gputap::waves
