#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/rocprof/periods.h"
#include "counters/expression.h"
#include "unit/property.h"

namespace gputap::test {
namespace {

// A letter for the middle of each second: x where it is recorded.
std::string seconds_of(const std::vector<record::WindowSeries>& series, size_t count = 12) {
  constexpr uint64_t kStart = 77 * kSecond;
  record::Schedule schedule({.series = series}, kStart);
  std::string letters;
  for (uint64_t now = kStart + kSecond / 2; letters.size() < count; now += kSecond)
    letters += schedule.order_at(now, now).scheduled == Coverage::kRecorded ? 'x' : '.';
  return letters;
}

TEST(Periods, RocprofsRateRunsFromOneBeginningToTheNext) {
  EXPECT_EQ(seconds_of({cli::parse_v1_period("1s:2000ms:5000000us")}), ".xx...xx...x");
  EXPECT_EQ(seconds_of({cli::parse_v1_period("0S: 3S :1M")}), "xxx.........");
  EXPECT_EQ(seconds_of({cli::parse_v2_period("1000:2000:5000")}), ".xx...xx...x");
  EXPECT_EQ(seconds_of({cli::parse_v2_period("1000:2000")}), ".xx.........");
}

TEST(Periods, Rocprofv3sTakeAUnitAndCanHaveNoEnd) {
  EXPECT_EQ(seconds_of(cli::parse_v3_periods({"3000:1000:1", "1000:2000:0"}, "msec")), "...x.xx.xx.x");
  EXPECT_EQ(seconds_of(cli::parse_v3_periods({"0.05:0.1:1"}, "min")), "...xxxxxx...");
  EXPECT_EQ(seconds_of(cli::parse_v3_periods({"1:1:1, 2:1:1 0:1:1"}, "sec")), ".x..xx......");
}

TEST(Periods, Rocprofv3sAreEachDelayAndLengthInTurn) {
  check_property([] {
    std::vector<std::string> texts;
    std::string expected;
    for (int left = *rc::gen::inRange(1, 5); left > 0; --left) {
      const size_t delay = *rc::gen::inRange<size_t>(0, 4);
      const size_t length = *rc::gen::inRange<size_t>(1, 4);
      const int repeats = *rc::gen::inRange(1, 4);
      texts.push_back(fmt::format("{}:{}:{}", delay, length, repeats));
      for (int round = 0; round < repeats; ++round) expected.append(delay, '.').append(length, 'x');
    }
    expected.append(10, '.');
    RC_ASSERT(seconds_of(cli::parse_v3_periods(texts, "sec"), expected.size()) == expected);
  });
}

TEST(Periods, AreRefusedWithTheCause) {
  const auto refusal = [](const char* cause) {
    return testing::ThrowsMessage<counters::UsageError>(testing::HasSubstr(cause));
  };
  for (const char* text : {"", "1s:1s", "1:1:1", "1h:1s:1s", "1s::1s:1s", "-1s:1s:1s", "s:1s:1s"})
    EXPECT_THAT([&] { cli::parse_v1_period(text); }, refusal("is not DELAY:LENGTH:RATE")) << text;
  EXPECT_THAT([] { cli::parse_v2_period("0:500:400"); }, refusal("longer than its rate"));
  const std::map<std::string, const char*> causes{{"", "is not"},
                                                  {"1:1:0.5", "is not"},
                                                  {"nan:1:1", "is not"},
                                                  {"1:0.099:1", "100 ms"},
                                                  {"inf:1:1", "too long"},
                                                  {"1:1:18446744073709551615", "too long"},
                                                  {"1:1:0 1:1:1", "has no end"}};
  for (const auto& each : causes)
    EXPECT_THAT([&] { cli::parse_v3_periods({each.first}, "sec"); }, refusal(each.second)) << each.first;
}

}  // namespace
}  // namespace gputap::test
