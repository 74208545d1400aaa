#pragma once

#include <atomic>
#include <cstdint>

namespace gputap::cuda {

// CUPTI's correlation ids have 32 bits, which a busy job uses up within a day. This counts on past them.
// An id is placed next to the newest one seen, so it must be less than 2^31 old. Any thread.
class CorrelationWidener {
 public:
  uint64_t widen(uint32_t id) {
    const uint64_t recent = recent_.load(std::memory_order_relaxed);
    const auto distance = static_cast<int32_t>(id - static_cast<uint32_t>(recent));
    const int64_t wide = static_cast<int64_t>(recent) + distance;
    const uint64_t result = wide >= 0 ? static_cast<uint64_t>(wide) : id;
    // Seldom, so that launching threads do not fight over the cache line.
    if (result > recent + kStride) recent_.store(result, std::memory_order_relaxed);
    return result;
  }

 private:
  static constexpr uint64_t kStride = 1 << 20;

  std::atomic<uint64_t> recent_{0};
};

inline CorrelationWidener correlations;

}  // namespace gputap::cuda
