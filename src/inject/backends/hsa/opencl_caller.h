// AMD's OpenCL runs on HSA, with queues and memory of its own. The OpenCL back end records its work, so this
// one leaves alone what that library asks for.
#pragma once

#include <atomic>

#include "inject/backends/hsa/calls.h"

namespace gputap::hsa {

// At each hsa_init, which OpenCL and HIP call before any other function.
void look_for_opencl();

inline std::atomic<bool> has_opencl{false};
bool is_opencl_on_stack();

inline bool is_called_by_opencl() {
  return has_opencl.load(std::memory_order_acquire) && outermost_call == nullptr && is_opencl_on_stack();
}

}  // namespace gputap::hsa
