// For the back ends: which of a framework's operators gave a device its work.
#pragma once

#include <atomic>
#include <cstdint>

namespace gputap::inject {

struct WorkOrigin {
  bool operator==(const WorkOrigin&) const = default;

  uint32_t frame = 0;
  uint32_t signature = 0;
};

struct Work {
  // A hash of all that tells it from other work and stays the same from step to step, such as a kernel and
  // its grid.
  uint64_t key = 0;
  bool is_kernel = false;
};

namespace detail {

inline std::atomic<bool> is_observing{false};
WorkOrigin observed_origin(uint32_t frame, Work work) noexcept;

}  // namespace detail

inline bool has_operators() { return detail::is_observing.load(std::memory_order_acquire); }

// Once for each piece of work, on the thread that gives it, whose stack is `frame`. Hold no Writer.
inline WorkOrigin origin_of(uint32_t frame, Work work) {
  return has_operators() ? detail::observed_origin(frame, work) : WorkOrigin{frame};
}

}  // namespace gputap::inject
