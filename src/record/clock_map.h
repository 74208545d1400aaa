// Turns clock ticks into CLOCK_BOOTTIME nanoseconds.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/wire.h"

namespace gputap::record {

// The cycle counter where the kernel itself keeps time by it, and so has found it steady and equal on all
// cores.
wire::ClockSource best_clock_source();

struct ClockReading {
  uint64_t ticks = 0;
  uint64_t ns = 0;
};

ClockReading read_both_clocks(wire::ClockSource source);

// A chain of straight pieces. Each starts where the last one had got to, and is tilted to meet the system
// clock again. So a tick converts alike whenever its record arrives, and the order of events is kept.
class ClockMap {
 public:
  // Nanoseconds map to themselves.
  ClockMap() = default;
  ClockMap(ClockReading first, ClockReading second);

  bool is_due(uint64_t now_ns) const {
    return pieces_.back().ticks != 0 && now_ns - last_.ns >= interval_ns_;
  }
  void add(ClockReading reading);

  [[gnu::always_inline]] uint64_t to_ns(uint64_t ticks) const {
    if (ticks - used_.ticks >= used_length_) [[unlikely]] {
      use_piece_of(ticks);
    }
    return used_.to_ns(ticks);
  }

 private:
  struct Piece {
    static constexpr int kFractionBits = 32;

    uint64_t to_ns(uint64_t at) const {
      __extension__ using Wide = __int128;
      return ns + static_cast<uint64_t>((Wide{static_cast<int64_t>(at - ticks)} * slope) >> kFractionBits);
    }

    uint64_t ticks = 0;
    uint64_t ns = 0;
    int64_t slope = int64_t{1} << kFractionBits;
  };

  static int64_t slope_between(ClockReading from, ClockReading to);
  void use_piece_of(uint64_t ticks) const;
  void thin_out();

  Piece current_;
  std::vector<Piece> pieces_{current_};
  ClockReading last_;
  uint64_t interval_ns_ = 0;
  // The piece that served last, which nearly always serves next.
  mutable Piece used_;
  mutable uint64_t used_length_ = 0;
};

// Measures the counter's rate over a millisecond. Later readings refine it.
ClockMap calibrate_clock(wire::ClockSource source);

}  // namespace gputap::record
