// Remembers, for each recent call, what the work that it caused must be told when it finishes. Any thread.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "gputap/gputap.h"

namespace gputap::api {

struct Origin {
  uint64_t correlation = 0;
  uint64_t sessions = 0;
  uint64_t external_id = GPUTAP_ABSENT64;
  uint32_t thread = GPUTAP_ABSENT32;
};

// For one back end, whose correlation ids rise.
class Origins {
 public:
  void note(const Origin& origin) {
    const std::lock_guard lock(mutex_);
    if (ring_.empty()) ring_.resize(kCalls);
    ring_[origin.correlation % kCalls] = origin;
  }

  // A call that was never noted was made while no session was collecting. Nothing, where the call is
  // forgotten.
  std::optional<Origin> find(uint64_t correlation) {
    const std::lock_guard lock(mutex_);
    const Origin noted = ring_.empty() ? Origin{} : ring_[correlation % kCalls];
    if (noted.correlation > correlation) return std::nullopt;
    return noted.correlation == correlation ? noted : Origin{};
  }

 private:
  // Far more than a device's queues hold.
  static constexpr size_t kCalls = size_t{1} << 18;

  std::mutex mutex_;
  std::vector<Origin> ring_;
};

}  // namespace gputap::api
