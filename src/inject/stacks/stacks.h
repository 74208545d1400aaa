// Where in the program a call was made.
#pragma once

#include <atomic>
#include <cstdint>

#include "inject/core/agent.h"

namespace gputap::inject {

namespace detail {

inline std::atomic<bool> has_stacks{false};
// PyTorch's own function, for the calling thread.
inline std::atomic<bool (*)()> are_gradients_on{nullptr};
inline GPUTAP_THREAD_LOCAL uint64_t latest_instruction = 0;
// When to look for a Python, in ticks. It is due at first, which is how stacks start.
inline constexpr uint64_t kNoSearch = UINT64_MAX;
inline std::atomic<uint64_t> next_search{0};

inline bool is_search_due() {
  const uint64_t due = next_search.load(std::memory_order_acquire);
  return due != kNoSearch && now().value >= due;
}
uint32_t take_stack() noexcept;
uint64_t fingerprint_stack(Time time) noexcept;

}  // namespace detail

// The number of the calling thread's innermost Frame, or 0. Hold no Writer.
inline uint32_t current_stack() {
  // In this order, because a search that ends sets them in the other.
  return detail::is_search_due() || detail::has_stacks.load(std::memory_order_acquire) ? detail::take_stack()
                                                                                       : 0;
}

// The same, and the time after it. A program without Python reads the clock only once for both.
inline uint32_t current_stack(Time& after) {
  const uint64_t due = detail::next_search.load(std::memory_order_acquire);
  if (!detail::has_stacks.load(std::memory_order_acquire)) {
    after = now();
    if (after.value < due) return 0;
  }
  const uint32_t frame = detail::take_stack();
  after = now();
  return frame;
}

// For a call at that time. Where two of a thread's are equal, so would `current_stack` be, which costs
// several times as much. 0 where only that can tell.
inline uint64_t stack_fingerprint(Time time) {
  if (time.value >= detail::next_search.load(std::memory_order_acquire)) return 0;
  return detail::has_stacks.load(std::memory_order_acquire) ? detail::fingerprint_stack(time) : 1;
}

// Stands for the Python instruction at which this thread's latest stack was taken, since one line can have
// several calls. 0 without Python.
inline uint64_t latest_instruction() { return detail::latest_instruction; }

// From now on, a stack inside a module says what this gave.
inline void ask_about_gradients(bool (*are_on)()) { detail::are_gradients_on = are_on; }

// The stack `parent`, with a node of the backward pass inside it. Hold no Writer.
uint32_t backward_frame(uint32_t parent, const char* node, uint32_t forward, const char* forward_operator);

// The calling thread now waits, or has stopped waiting, for others that launch work on its behalf. Their
// stacks hang from its own meanwhile. Pass the first's result to the second.
uint32_t begin_handover() noexcept;
void end_handover(uint32_t frame) noexcept;

}  // namespace gputap::inject
