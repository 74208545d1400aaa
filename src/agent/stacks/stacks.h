// Where in the program a call was made.
#pragma once

#include <atomic>
#include <cstdint>

namespace gputap::agent {

namespace detail {

inline std::atomic<bool> has_stacks{false};
uint32_t take_stack() noexcept;

}  // namespace detail

// Once the process has a recorder.
void start_stacks();

// The number of the calling thread's innermost Frame, or 0. Hold no Writer.
inline uint32_t current_stack() {
  return detail::has_stacks.load(std::memory_order_acquire) ? detail::take_stack() : 0;
}

// The calling thread now waits, or has stopped waiting, for others that launch work on its behalf. Their
// stacks hang from its own meanwhile. Pass the first's result to the second.
uint32_t begin_handover() noexcept;
void end_handover(uint32_t frame) noexcept;

}  // namespace gputap::agent
