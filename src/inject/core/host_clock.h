// Turns the agent's clock ticks into CLOCK_BOOTTIME nanoseconds, inside the application. Any thread.
#pragma once

#include <cmath>

#include "inject/core/agent.h"

namespace gputap::inject {

// Under a recorder, the agent reads the cycle counter. Records are converted soon after their event, so each
// is dated back from a fresh reading of both clocks, at the average rate so far.
class HostClock {
 public:
  struct Reading {
    uint64_t ticks = 0;
    uint64_t ns = 0;
  };

  // Converts the times of one record alike.
  class Converter {
   public:
    Converter(Reading now, double ns_per_tick) : now_(now), ns_per_tick_(ns_per_tick) {}

    uint64_t operator()(Time time) const {
      if (now_.ticks == 0 || !time) return time.value;
      const auto ticks = static_cast<double>(static_cast<int64_t>(time.value - now_.ticks));
      return now_.ns + static_cast<uint64_t>(std::llround(ticks * ns_per_tick_));
    }

   private:
    Reading now_;
    double ns_per_tick_;
  };

  Converter converter() const {
    if (first_.ticks == 0) return {{}, 1};
    const Reading last = read();
    return {last, static_cast<double>(last.ns - first_.ns) / static_cast<double>(last.ticks - first_.ticks)};
  }

 private:
  // Again, where the thread was interrupted in between.
  static Reading read() {
    constexpr uint64_t kMaxGapTicks = 2000;
    for (int tries = 1;; ++tries) {
      const uint64_t before = now().value;
      const uint64_t ns = clock_ns();
      const uint64_t gap = now().value - before;
      if (gap < kMaxGapTicks || tries == 4) return {before + gap / 2, ns};
    }
  }

  Reading first_ = has_recorder() && clock_source() == wire::ClockSource::kCycleCounter ? read() : Reading{};
};

}  // namespace gputap::inject
