#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "inject/backends/cuda/correlation.h"
#include "record/clock_map.h"
#include "schema/device_clocks.h"
#include "schema/ticks.h"

namespace gputap::test {
namespace {

int64_t distance(uint64_t a, uint64_t b) { return std::abs(static_cast<int64_t>(a - b)); }

// A 2.5 GHz counter whose rate wanders by 2 parts in a million, as NTP steers the system clock.
uint64_t ticks_at(uint64_t ns) {
  const auto time = static_cast<double>(ns);
  return static_cast<uint64_t>(2.5 * (time + 2e5 * std::sin(time / 1e11)));
}

TEST(ClockMap, FollowsDriftForHoursAndNeverChangesItsAnswer) {
  std::mt19937_64 random(1);
  const auto read = [&](uint64_t ns) { return record::ClockReading{ticks_at(ns), ns + random() % 40}; };
  record::ClockMap map(read(kSecond), read(kSecond + kMillisecond));
  uint64_t now = kSecond + 2 * kMillisecond;
  for (; now < kSecond * 3600 * 3; now += now < 2 * kSecond ? 2 * kMillisecond : 50 * kMillisecond) {
    const uint64_t before = map.to_ns(ticks_at(now - 1000));
    if (map.is_due(now)) map.add(read(now));
    ASSERT_EQ(map.to_ns(ticks_at(now - 1000)), before);
    ASSERT_LT(distance(map.to_ns(ticks_at(now)), now), 400) << now;
  }
  // The oldest pieces have been joined by now.
  EXPECT_LT(distance(map.to_ns(ticks_at(60 * kSecond)), 60 * kSecond), 2000);
}

TEST(ClockMap, JumpsOverASuspend) {
  record::ClockMap map({1'000'000, kSecond}, {3'000'000, kSecond + kMillisecond});
  map.add({500, 100 * kSecond});
  EXPECT_EQ(map.to_ns(2500), 100 * kSecond + 1000);
}

TEST(ClockMap, AgreesWithThisMachinesClock) {
  const wire::ClockSource source = record::best_clock_source();
  const record::ClockMap map = record::calibrate_clock(source);
  const record::ClockReading now = record::read_both_clocks(source);
  EXPECT_LT(distance(map.to_ns(now.ticks), now.ns), 100 * kMicrosecond);
}

TEST(DeviceClocks, WorkStaysBetweenItsLaunchAndItsSightingOnADriftingClock) {
  std::mt19937_64 random(1);
  wire::DeviceClocks clocks;
  for (const double rate : {1.00005, 0.99995}) {
    const auto device = [&](uint64_t host) {
      return static_cast<uint64_t>(static_cast<double>(host) * rate) + 77 * kSecond;
    };
    for (uint64_t call = kSecond; call < 20 * kSecond; call += kMillisecond) {
      const uint64_t queued = call + 500 + random() % 2000;
      const uint64_t end = call + 50000;
      clocks.observe({{call}, {call + 3000}, {end + 1000}, device(queued), device(end), rate > 1 ? 0U : 1U});
      const Time mapped = clocks.to_host({}, rate > 1 ? 0 : 1, {device(end)});
      ASSERT_LT(distance(mapped.value, end), 3000);
      ASSERT_LE(mapped.value, end + 1000);
    }
  }
  EXPECT_FALSE(clocks.to_host({}, 2, {5}));
}

TEST(Correlation, CountsOnPastThirtyTwoBits) {
  cuda::CorrelationWidener widener;
  for (uint64_t id = 1; id < (uint64_t{3} << 32); id += 999'983) {
    ASSERT_EQ(widener.widen(static_cast<uint32_t>(id)), id);
    if (id > 5'000'000) {
      ASSERT_EQ(widener.widen(static_cast<uint32_t>(id - 5'000'000)), id - 5'000'000);
    }
  }
}

}  // namespace
}  // namespace gputap::test
