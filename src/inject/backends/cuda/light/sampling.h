// Chooses the work to time: one piece in `period`, and more of what is new or long, since a few such pieces
// can be most of the time. For one stream.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/mix.h"

namespace gputap::cuda::light {

class Sampling {
 public:
  // Of the work that has one key.
  struct Tally {
    bool is_due() const { return until_next == 1; }

    uint32_t seen = 0;
    uint32_t until_next = 1;
    uint32_t owed = 0;
    // 0 until one has been timed.
    uint64_t usual_ns = 0;
  };

  explicit Sampling(uint32_t period) : period_(period) {}

  // For a piece that is not timed. A sample that was due stays so.
  void pass(Tally& tally) {
    credit_ = std::min(credit_ + kExtraShare, kMostExtras * period_);
    tally.seen += tally.seen < UINT32_MAX ? 1 : 0;
    tally.until_next -= tally.is_due() ? 0 : 1;
  }

  bool takes(Tally& tally) {
    const bool is_due = tally.is_due();
    pass(tally);
    if (!is_due) return false;
    if (tally.owed != 0 && credit_ >= period_) {
      --tally.owed;
      credit_ -= period_;
      return true;
    }
    tally.owed = 0;
    const uint64_t usual_gap = usual_gap_of(tally);
    const uint64_t gap =
        std::min<uint64_t>(tally.seen < kFirstFew ? tally.seen / 2 + 1 : tally.seen, usual_gap);
    // Random, so that it does not keep step with a program's loops.
    tally.until_next = static_cast<uint32_t>(1 + random() % (2 * gap - 1));
    if (gap == usual_gap) return true;
    // Shapes that never repeat would otherwise all be timed.
    if (credit_ < period_) return random() % usual_gap < gap;
    credit_ -= period_;
    return true;
  }

  // Work that turns out to be long does not wait out the gap that it drew.
  void note(Tally& tally, uint64_t usual_ns) const {
    tally.usual_ns = usual_ns;
    tally.until_next =
        static_cast<uint32_t>(std::min<uint64_t>(tally.until_next, 2 * usual_gap_of(tally) - 1));
  }

  // The next so many are timed, while the extra samples last.
  void hasten(Tally& tally, uint32_t count) const {
    if (credit_ < period_) return;
    tally.owed = std::max(tally.owed, count);
    tally.until_next = 1;
  }

 private:
  // Work that is longer is timed more often in proportion, which holds the cost to one share of its time.
  static constexpr uint64_t kLongNs = 10'000;
  // After so many, the gap between samples doubles with each.
  static constexpr uint32_t kFirstFew = 8;
  // New work gets at most that many samples for each usual one, after a first supply.
  static constexpr uint64_t kExtraShare = 2;
  static constexpr uint64_t kMostExtras = 4096;

  uint64_t usual_gap_of(const Tally& tally) const {
    return std::clamp<uint64_t>(period_ * kLongNs / (tally.usual_ns + 1), 1, period_);
  }
  uint64_t random() { return mix(++draws_, period_, period_); }

  uint64_t period_;
  // One extra sample costs `period_`.
  uint64_t credit_ = kMostExtras * period_;
  uint64_t draws_ = 0;
};

}  // namespace gputap::cuda::light
