// When the command is recorded, by the plan that it was started with and by the user's later wishes.
#pragma once

#include <cstdint>

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::recorder {

struct WindowPlan {
  bool operator==(const WindowPlan&) const = default;

  uint64_t delay_ns = 0;
  // 0 has no end.
  uint64_t duration_ns = 0;
  // The share of the time that is recorded, in windows of `sample_ns`.
  double duty = 1;
  uint64_t sample_ns = 200 * kMillisecond;
  bool starts_paused = false;
};

class Schedule {
 public:
  Schedule(WindowPlan plan, uint64_t start_ns)
      : plan_(plan), start_ns_(start_ns), order_{.asks_to_pause = plan.starts_paused} {}

  void ask_to_pause(bool pauses) { order_ = {order_.scheduled, pauses, order_.request + 1}; }

  // Samples go by the wall clock, so that ranks on all hosts are slowed and recorded together.
  wire::Order order_at(uint64_t now_ns, uint64_t wall_ns) {
    const uint64_t elapsed = now_ns - start_ns_;
    const auto period = static_cast<uint64_t>(static_cast<double>(plan_.sample_ns) / plan_.duty);
    if (elapsed < plan_.delay_ns ||
        (plan_.duration_ns != 0 && elapsed - plan_.delay_ns >= plan_.duration_ns)) {
      order_.scheduled = Coverage::kPaused;
    } else {
      order_.scheduled = wall_ns % period < plan_.sample_ns ? Coverage::kRecorded : Coverage::kBetweenSamples;
    }
    return order_;
  }

 private:
  WindowPlan plan_;
  uint64_t start_ns_;
  wire::Order order_;
};

}  // namespace gputap::recorder
