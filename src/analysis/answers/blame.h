// The stretches in which one process's host had a reason not to feed its devices.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "analysis/answers/ledger.h"

namespace gputap::analysis {

class Blame {
 public:
  // Where they overlap, the first named has the blame.
  enum Reason : uint8_t { kSlowCall, kSynchronization, kSilence, kReasons };

  // In order of `begin`, for each reason. What an earlier stretch covers stays with it.
  void add(Reason reason, uint64_t begin, uint64_t end, const Cause& cause) {
    std::vector<Stretch>& stretches = stretches_[reason];
    if (!stretches.empty()) begin = std::max(begin, stretches.back().end);
    if (begin < end) stretches.push_back({begin, end, cause});
  }

  // Calls `book(cause, ns)` for the parts of the time from `begin` to `end`. What has no reason goes to
  // `rest`.
  void divide(uint64_t begin, uint64_t end, const Cause& rest, auto&& book, size_t reason = 0) const {
    while (reason < kReasons && (stretches_[reason].empty() || stretches_[reason].back().end <= begin))
      ++reason;
    if (reason == kReasons) return book(rest, end - begin);
    const std::vector<Stretch>& stretches = stretches_[reason];
    for (auto next = std::ranges::upper_bound(stretches, begin, {}, &Stretch::end);
         next != stretches.end() && next->begin < end; ++next) {
      if (next->begin > begin) divide(begin, next->begin, rest, book, reason + 1);
      const uint64_t from = std::max(begin, next->begin);
      begin = std::min(end, next->end);
      book(next->cause, begin - from);
    }
    if (begin < end) divide(begin, end, rest, book, reason + 1);
  }

  // Call it once the devices have caught up. Only one that has been idle all along still needs the oldest.
  void trim() {
    constexpr ptrdiff_t kKept = 2048;
    for (std::vector<Stretch>& stretches : stretches_) {
      if (std::ssize(stretches) > 2 * kKept) stretches.erase(stretches.begin(), stretches.end() - kKept);
    }
  }

 private:
  struct Stretch {
    uint64_t begin = 0;
    uint64_t end = 0;
    Cause cause;
  };

  std::array<std::vector<Stretch>, kReasons> stretches_;
};

}  // namespace gputap::analysis
