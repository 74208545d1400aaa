#include "analysis/busy_time.h"

#include <algorithm>
#include <utility>

namespace gputap::analysis {

void BusyTime::settle(uint64_t time) {
  const auto by_begin = [](const Interval& a, const Interval& b) { return a.begin < b.begin; };
  // A merge sort, because the input is a few sorted runs.
  if (!std::is_sorted(held_.begin(), held_.end(), by_begin))
    std::stable_sort(held_.begin(), held_.end(), by_begin);
  auto next = held_.begin();
  for (; next != held_.end() && next->begin <= time; ++next) {
    if (!std::exchange(has_any_, true)) first_begin_ = covered_to_ = next->begin;
    const uint64_t from = std::max(next->begin, covered_to_);
    covered_to_ = std::max(from, next->end);
    busy_ += covered_to_ - from;
  }
  held_.erase(held_.begin(), next);
  settle_at_ = std::max(kLeastBatch, 2 * held_.size());
}

}  // namespace gputap::analysis
