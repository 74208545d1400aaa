#pragma once

#include <algorithm>
#include <cstdint>

namespace gputap::trace {

// Nanoseconds on the trace's common clock.
struct Interval {
  bool operator==(const Interval&) const = default;
  uint64_t ns() const { return end - begin; }
  bool touches(const Interval& other) const { return begin <= other.end && other.begin <= end; }
  uint64_t shared_ns(const Interval& other) const {
    const uint64_t from = std::max(begin, other.begin);
    return std::max(std::min(end, other.end), from) - from;
  }
  void widen(const Interval& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

inline constexpr Interval kAllTime{0, UINT64_MAX};
// What `widen` starts from.
inline constexpr Interval kNoTime{UINT64_MAX, 0};

}  // namespace gputap::trace
