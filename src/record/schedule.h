// When the command is recorded, by the plan that it was started with and by the user's later wishes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::record {

// A process looks for a new window every 50 ms.
inline constexpr uint64_t kShortestWindowNs = 100 * kMillisecond;

// Windows of one length at one pace, counted from the command's start. By default, one with no end.
struct WindowSeries {
  static constexpr uint64_t kForever = UINT64_MAX;

  bool operator==(const WindowSeries&) const = default;

  bool is_open(uint64_t elapsed_ns) const {
    if (elapsed_ns < first_ns) return false;
    const uint64_t since = elapsed_ns - first_ns;
    return since % every_ns < length_ns && (count == 0 || since / every_ns < count);
  }

  uint64_t first_ns = 0;
  uint64_t length_ns = kForever;
  // From one's beginning to the next's.
  uint64_t every_ns = kForever;
  // 0 has no end.
  uint64_t count = 0;
};

struct WindowPlan {
  bool operator==(const WindowPlan&) const = default;

  // Nothing is recorded outside these.
  std::vector<WindowSeries> series{WindowSeries()};
  // The share of the time that is recorded, in windows of `sample_ns`.
  double duty = 1;
  uint64_t sample_ns = 200 * kMillisecond;
  bool starts_paused = false;
};

class Schedule {
 public:
  Schedule(const WindowPlan& plan, uint64_t start_ns)
      : plan_(plan), start_ns_(start_ns), order_{.asks_to_pause = plan.starts_paused} {}

  void ask_to_pause(bool pauses) { order_ = {order_.scheduled, pauses, order_.request + 1}; }

  // Samples go by the wall clock, so that ranks on all hosts are slowed and recorded together.
  wire::Order order_at(uint64_t now_ns, uint64_t wall_ns) {
    const auto period = static_cast<uint64_t>(static_cast<double>(plan_.sample_ns) / plan_.duty);
    const auto is_open = [&](const WindowSeries& series) { return series.is_open(now_ns - start_ns_); };
    if (std::ranges::none_of(plan_.series, is_open)) {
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

}  // namespace gputap::record
