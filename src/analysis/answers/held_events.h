#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace gputap::analysis {

// Events that arrive roughly in order, until it is known that no earlier one will come.
template <class Event>
class HeldEvents {
 public:
  void add(const Event& event) {
    constexpr ptrdiff_t kNear = 8;
    events_.push_back(event);
    auto at = events_.end() - 1;
    for (; is_sorted_ && at != events_.begin() && event.precedes(at[-1]); --at) {
      is_sorted_ = events_.end() - at < kNear;
      std::swap(*at, at[-1]);
    }
  }

  // Gives those that begin before `time`, in order. Returns how many are left.
  size_t release(uint64_t time, auto&& visit) {
    // A merge sort, because they are a few sorted runs.
    if (!std::exchange(is_sorted_, true))
      std::stable_sort(events_.begin(), events_.end(),
                       [](const Event& a, const Event& b) { return a.precedes(b); });
    auto next = events_.begin();
    for (; next != events_.end() && (next->begin < time || time == UINT64_MAX); ++next) visit(*next);
    events_.erase(events_.begin(), next);
    if (events_.empty()) events_ = std::vector<Event>();
    return events_.size();
  }

 private:
  std::vector<Event> events_;
  bool is_sorted_ = true;
};

}  // namespace gputap::analysis
