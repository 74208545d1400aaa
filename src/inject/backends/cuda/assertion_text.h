// The driver prints which assertion failed, and in which function. No interface tells that, so the agent
// stands in front of vfprintf, through which the driver prints it a piece at a time (seen with driver 580).
#pragma once

namespace gputap::cuda {

// Once the driver is loaded.
void listen_for_assertions();

}  // namespace gputap::cuda
