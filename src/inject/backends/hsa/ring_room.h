// Keeps the device's ring of one queue from overflowing. ROCm 5 sets one rewrite aside where the ring is
// full, and with a second it reorders the packets or aborts. The application would have waited here as well.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/system.h"
#include "inject/backends/hsa/tracker.h"

namespace gputap::hsa {

// Used under the runtime's lock for the queue.
class RingRoom {
 public:
  RingRoom(Lane& lane, uint64_t ring_size) : lane_(lane), size_(ring_size) {}

  // For the packets that one of the application's has become.
  void wait_for(uint64_t packets) {
    widest_ = std::max(widest_, packets);
    if (room_ < packets) [[unlikely]] {
      wait_longer(packets);
    }
    room_ -= std::min(room_, packets);
  }

 private:
  // The device may be waiting for this very thread.
  static constexpr uint64_t kPatience = 5 * kSecond;

  void wait_longer(uint64_t packets) {
    for (const uint64_t deadline = clock_ns() + kPatience;; sleep_ns(50 * kMicrosecond)) {
      const uint64_t open = tracker().count_open(lane_);
      // The last to finish may have packets behind it, and the runtime keeps one place for itself.
      room_ = size_ - std::min(size_, (open + 1) * widest_ + 1);
      if (room_ >= packets || open <= 1) break;
      if (open >= stalled_at_ || clock_ns() > deadline) return void(stalled_at_ = open);
    }
    stalled_at_ = UINT64_MAX;
  }

  Lane& lane_;
  uint64_t size_;
  uint64_t room_ = 0;
  uint64_t widest_ = 1;
  // How much was open when patience ran out. Nothing waits again until some of it has finished.
  uint64_t stalled_at_ = UINT64_MAX;
};

}  // namespace gputap::hsa
