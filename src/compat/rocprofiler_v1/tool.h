// The library as a tool of the HSA runtime, and the tool of ROCP_TOOL_LIB within it.
#pragma once

namespace gputap::rocprofiler_v1 {

// Throws unless the runtime is running, and gputap has its queues.
void require_runtime();

}  // namespace gputap::rocprofiler_v1
