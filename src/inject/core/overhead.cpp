#include "inject/core/overhead.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/system.h"

namespace gputap::inject {
namespace {

// docs/performance.md has how these were measured.
constexpr double kAddedShareOfCudaCall = 0.6;
// The program loses as much again, to what gputap has pushed out of the caches.
constexpr double kAddedForOwnTime = 2;
constexpr uint64_t kAddedToOperatorNs = 500;

// About 50 us, on either clock. A sample that takes longer has waited for something, or did what is done only
// once.
constexpr uint64_t kLongestSampleTicks = uint64_t{1} << 17;

struct Samples {
  std::atomic<uint64_t> launches{0};
  std::atomic<uint64_t> own_ticks{0};
  std::atomic<uint64_t> ns{0};
  std::atomic<uint64_t> usual_call_ticks{0};
  // The collector thread's.
  Time since;
  uint64_t since_ns = 0;
};

void add(std::atomic<uint64_t>& sum, uint64_t amount) {
  sum.fetch_add(amount * kSamplePeriod, std::memory_order_relaxed);
}

}  // namespace

void add_own_time(Time begin, Time end) {
  if (end.value - begin.value < kLongestSampleTicks)
    add(per_process<Samples>().own_ticks, end.value - begin.value);
}

void add_launch_call(Time begin, Time end) {
  auto& samples = per_process<Samples>();
  add(samples.launches, 1);
  // It moves toward the median, so calls that wait for a full queue do not count for more.
  const uint64_t ticks = std::min(end.value - begin.value, kLongestSampleTicks);
  const uint64_t usual = samples.usual_call_ticks.load(std::memory_order_relaxed);
  samples.usual_call_ticks.store(
      usual == 0 ? ticks : std::clamp(ticks, usual - usual / 16, usual + usual / 16),
      std::memory_order_relaxed);
}

void add_observed_operator() { add(per_process<Samples>().ns, kAddedToOperatorNs); }

void write_overhead() {
  auto& samples = per_process<Samples>();
  const Time time = now();
  const Time since = std::exchange(samples.since, time);
  const uint64_t since_ns = std::exchange(samples.since_ns, clock_ns());
  // The light depth has no estimate, and what it took is not a later window's.
  if (light_period() != 0 && samples.launches == 0) samples.own_ticks = samples.ns = 0;
  if (!since || time.value <= since.value || samples.launches == 0) return;
  const double ns_per_tick =
      static_cast<double>(samples.since_ns - since_ns) / static_cast<double>(time.value - since.value);
  const uint64_t launches = samples.launches.exchange(0);
  const double ticks = kAddedForOwnTime * static_cast<double>(samples.own_ticks.exchange(0)) +
                       kAddedShareOfCudaCall * static_cast<double>(launches * samples.usual_call_ticks);
  if (Writer out; out)
    out.write_detail(
        Overhead{since, time, launches, samples.ns.exchange(0) + static_cast<uint64_t>(ticks * ns_per_tick)});
}

}  // namespace gputap::inject
