#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "agent/counting.h"

namespace gputap::cuda {

// A kernel gets its id when its record arrives. Counters are chosen by id, so with those on it gets it at its
// launch. Any thread.
class KernelIds {
 public:
  uint64_t next() { return ++last_; }

  void remember(uint64_t correlation, uint64_t id) {
    const std::lock_guard lock(mutex_);
    by_correlation_[correlation] = id;
    has_any_ = true;
  }

  uint64_t take(uint64_t correlation) {
    if (has_any_) {
      const std::lock_guard lock(mutex_);
      if (const auto known = by_correlation_.extract(correlation)) return known.mapped();
    }
    // A graph's kernels have no launch, and would shift the others' ids by when they arrive.
    return agent::is_counting() ? ++last_unlaunched_ : next();
  }

 private:
  std::atomic<uint64_t> last_{0};
  std::atomic<uint64_t> last_unlaunched_{uint64_t{1} << 40};
  std::atomic<bool> has_any_{false};
  std::mutex mutex_;
  std::unordered_map<uint64_t, uint64_t> by_correlation_;
};

}  // namespace gputap::cuda
