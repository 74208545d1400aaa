// For the back ends: which of a framework's operators gave a device its work.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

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

// Where a thread stands among the work that it has learned. It is only handed back.
struct LearnedPlace {
  void* latest = nullptr;
  void* before_call = nullptr;
  uint64_t call = 0;
  // Of the table that those two lie in.
  uint64_t table = 0;
};

namespace detail {

inline std::atomic<bool> is_observing{false};
// It is odd while operators are observed, and rises by two with each doubt.
inline std::atomic<uint32_t> lesson_epoch{1};
inline uint32_t begin_lesson_epoch() { return lesson_epoch += 2; }
WorkOrigin observed_origin(uint32_t frame, Work work) noexcept;

}  // namespace detail

inline bool has_operators() { return detail::is_observing.load(std::memory_order_acquire); }

// Once for each piece of work, on the thread that gives it, whose stack is `frame`. Hold no Writer.
inline WorkOrigin origin_of(uint32_t frame, Work work) {
  return has_operators() ? detail::observed_origin(frame, work) : WorkOrigin{frame};
}

// A back end that knows a piece of work to follow the same as before, from the same stack, need not ask
// again.

// The answers that were settled while it had some value hold whenever it has that value.
inline uint32_t lesson_epoch() { return detail::lesson_epoch.load(std::memory_order_relaxed); }
// After `origin_of`. Absent where its answer was not a settled one.
std::optional<LearnedPlace> settled_place() noexcept;
// Before the next `origin_of`: that many pieces have gone unasked, and the last led there.
void skip_to(const LearnedPlace& place, uint64_t pieces) noexcept;

}  // namespace gputap::inject
