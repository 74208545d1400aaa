#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "inject/core/counting.h"

namespace gputap::cuda {

// A kernel gets its id when its record arrives. Counted and inspected ones are chosen by id, so then it gets
// it at its launch. Any thread.
class KernelIds {
 public:
  struct Id {
    uint64_t number = 0;
    bool is_inspected = false;
  };

  uint64_t next() { return ++last_; }

  void remember(uint64_t correlation, Id id) {
    const std::lock_guard lock(mutex_);
    by_correlation_[correlation] = id;
    has_any_ = true;
  }

  Id take(uint64_t correlation) {
    if (has_any_) {
      const std::lock_guard lock(mutex_);
      if (const auto known = by_correlation_.extract(correlation)) return known.mapped();
    }
    // A graph's kernels have no launch, and would shift the others' ids by when they arrive.
    return {inject::is_counting() ? ++last_unlaunched_ : next()};
  }

 private:
  std::atomic<uint64_t> last_{0};
  std::atomic<uint64_t> last_unlaunched_{uint64_t{1} << 40};
  std::atomic<bool> has_any_{false};
  std::mutex mutex_;
  std::unordered_map<uint64_t, Id> by_correlation_;
};

}  // namespace gputap::cuda
