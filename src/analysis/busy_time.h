#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gputap::analysis {

// The union of one device's intervals, which arrive only roughly in order. It holds just those that a later
// one could still precede.
class BusyTime {
 public:
  void add(uint64_t begin, uint64_t end) { held_.push_back({begin, end}); }

  // Promises that no later interval begins before `time`.
  void advance_to(uint64_t time) {
    // Waiting for the pile to double keeps the work linear when many files interleave.
    if (held_.size() >= settle_at_) settle(time);
  }
  void finish() { settle(UINT64_MAX); }

  // Valid after finish().
  uint64_t busy_ns() const { return busy_; }
  uint64_t span_ns() const { return covered_to_ - first_begin_; }

 private:
  struct Interval {
    uint64_t begin;
    uint64_t end;
  };

  static constexpr size_t kLeastBatch = 4096;

  void settle(uint64_t time);

  std::vector<Interval> held_;
  size_t settle_at_ = kLeastBatch;
  bool has_any_ = false;
  uint64_t first_begin_ = 0;
  uint64_t covered_to_ = 0;
  uint64_t busy_ = 0;
};

}  // namespace gputap::analysis
