#pragma once

namespace gputap::hsa {

// The runtime is shutting down, and takes the queues that are left with it.
void forget_queues();

}  // namespace gputap::hsa
