// When one process was recorded. Its windows count from 0, and a pause counts to the window before it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "schema/records.h"

namespace gputap::trace {

struct WindowTotals {
  uint64_t of(Coverage coverage) const { return ns.contains(coverage) ? ns.at(coverage) : 0; }
  // By which a sample's sums stand for all the time that it was taken from.
  double scale() const {
    const auto recorded = static_cast<double>(of(Coverage::kRecorded));
    return recorded != 0 ? 1 + static_cast<double>(of(Coverage::kBetweenSamples)) / recorded : 1;
  }
  bool is_sample() const { return scale() != 1; }

  uint64_t count = 0;
  std::map<Coverage, uint64_t> ns;
};

class Windows {
 public:
  Windows() = default;
  explicit Windows(std::vector<CoverageChange> switches) : switches_(std::move(switches)) {
    std::ranges::stable_sort(switches_, {}, [](const CoverageChange& each) { return each.time.value; });
    for (const CoverageChange& each : switches_) {
      const bool is_paused = !pauses_.empty() && pauses_.back().end == UINT64_MAX;
      if (each.coverage == Coverage::kRecorded && is_paused) pauses_.back().end = each.time.value;
      if (each.coverage != Coverage::kRecorded && !is_paused) pauses_.push_back({each.time.value});
    }
  }

  bool has_pauses() const { return !pauses_.empty(); }
  size_t number_at(uint64_t time) const {
    return static_cast<size_t>(std::ranges::upper_bound(pauses_, time, {}, &Pause::end) - pauses_.begin());
  }
  uint64_t end_of(size_t window) const {
    return window < pauses_.size() ? pauses_[window].begin : UINT64_MAX;
  }
  bool is_recorded(uint64_t begin, uint64_t end) const {
    return pauses_.empty() || end_of(number_at(begin)) >= end;
  }

  // Of a process that lived from `begin` to `end`.
  WindowTotals totals(uint64_t begin, uint64_t end) const {
    WindowTotals totals;
    Coverage coverage = Coverage::kRecorded;
    const auto add_until = [&](uint64_t time) {
      if (time <= begin) return;
      totals.count += coverage == Coverage::kRecorded ? 1 : 0;
      totals.ns[coverage] += time - std::exchange(begin, time);
    };
    for (const CoverageChange& each : switches_) {
      add_until(std::min(each.time.value, end));
      coverage = each.coverage;
    }
    add_until(end);
    return totals;
  }

 private:
  struct Pause {
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
  };

  std::vector<CoverageChange> switches_;
  std::vector<Pause> pauses_;
};

}  // namespace gputap::trace
