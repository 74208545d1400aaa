// The agent, and the HSA runtime beneath it. Any thread.
#pragma once

#include <vector>

#include "gputap/gputap.h"

namespace gputap::rocprofiler_v2 {

// It starts no runtime, since tools begin in a constructor, and their program may yet fork or choose its
// GPUs.
void attach_to_agent();
void note_runtime_start();
// For a library that was loaded after the runtime had started.
void join_running_runtime();

// This starts the runtime, where the program has loaded one.
std::vector<gputap_agent_t> gpus();

// Why something is missing. Under `gputap record`, that says it.
void print_new_notices();

}  // namespace gputap::rocprofiler_v2
