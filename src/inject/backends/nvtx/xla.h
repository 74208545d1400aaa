// XLA's ranges say which lines of a jitted function each operation was traced from.
#pragma once

#include <cstdint>

#include "inject/backends/nvtx/handles.h"

namespace gputap::nvtx {

// After the calling thread has pushed a range of XLA's domain. `name` is null where `event` is. Hold no
// Writer.
void note_xla_range(int level, const char* name, const nvtxEventAttributes_t* event) noexcept;

uint32_t add_traced_frames(uint32_t frame) noexcept;

// The stack for a kernel that this thread launches or captures now: `frame`, which is its own, and on top of
// that the frames inside the jitted function. Hold no Writer.
inline uint32_t stack_of_kernel(uint32_t frame) {
  return xla_domain.load(std::memory_order_relaxed) != nullptr ? add_traced_frames(frame) : frame;
}

}  // namespace gputap::nvtx
