// Chooses the tensors that the light depth records: the large ones, all while the peak rises, and a few of
// the rest, for their totals. So a peak is exact, and so is what a leak holds.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/mix.h"
#include "base/relaxed.h"

namespace gputap::inject::torch {

// Any thread. A race may change which are chosen, and never parts an allocation from its free.
class TensorChoice {
 public:
  static constexpr uint64_t kLargeBytes = uint64_t{16} << 20;
  // After a new peak. A large model's step makes fewer.
  static constexpr uint64_t kMostInARow = 16384;
  static constexpr uint64_t kPeriod = 251;

  struct Tensor {
    uint64_t address = 0;
    uint64_t bytes = 0;
  };

  // `total` is what its device holds with it.
  bool takes_allocation(Tensor tensor, uint8_t device, uint64_t total) {
    since_peak_ += 1;
    if (total > peaks_[device]) {
      peaks_[device] = total;
      since_peak_ = 0;
    }
    if (since_peak_ >= kMostInARow && since_peak_ % kPeriod != 0) return tensor.bytes >= kLargeBytes;
    if (tensor.bytes >= kLargeBytes) return true;
    const size_t place = place_of(tensor);
    if (chosen_[place].replace(0, tensor.address)) {
      ++counts_[place];
    } else {
      counts_[place] |= kOverflowed;
    }
    return true;
  }

  bool takes_free(Tensor tensor) {
    if (tensor.bytes >= kLargeBytes) return true;
    const size_t place = place_of(tensor);
    const uint8_t count = counts_[place].load(std::memory_order_relaxed);
    if (count == 0 || !chosen_[place].replace(tensor.address, 0)) return count >= kOverflowed;
    --counts_[place];
    return true;
  }

 private:
  static constexpr size_t kBuckets = 8192;
  // All of a bucket's frees are taken from then on, since one too many does no harm.
  static constexpr uint8_t kOverflowed = 128;

  // One line of the cache.
  struct alignas(64) Bucket {
    bool replace(uint64_t old, uint64_t with) {
      return std::ranges::any_of(addresses, [&](std::atomic<uint64_t>& slot) {
        uint64_t seen = slot.load(std::memory_order_relaxed);
        return seen == old && slot.compare_exchange_strong(seen, with, std::memory_order_relaxed);
      });
    }

    std::array<std::atomic<uint64_t>, 8> addresses{};
  };

  static size_t place_of(Tensor tensor) { return mix(0, tensor.address) % kBuckets; }

  Relaxed<uint64_t> since_peak_;
  std::array<Relaxed<uint64_t>, 128> peaks_;
  // Of each bucket. Most are empty, and these stay in the cache.
  std::array<std::atomic<uint8_t>, kBuckets> counts_{};
  // The addresses of the small ones that are alive.
  std::array<Bucket, kBuckets> chosen_{};
};

}  // namespace gputap::inject::torch
