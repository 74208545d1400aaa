#pragma once

namespace gputap::hsa {

// The runtime is shutting down, and frees what is left.
void forget_allocations();

}  // namespace gputap::hsa
