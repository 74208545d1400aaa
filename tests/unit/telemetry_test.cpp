#include <gmock/gmock.h>

#include <fstream>

#include "fuzz/scratch.h"
#include "telemetry/sampler.h"

namespace gputap::test {
namespace {

// Fault: one unreadable field flooded the log and hid the others. See programs/rdc_module.cpp.
TEST(Sampler, LogsOneLineForAThousandFailingPollsAndKeepsTheRestUpToDate) {
  constexpr uint32_t kRoundsSoFar = 7777;
  const fuzz::Scratch scratch;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(scratch.path);
  std::ofstream("module.mode") << "failing";
  std::vector<std::string> log;
  telemetry::Sampler sampler({GPUTAP_BUILD_FOLDER "/lib", {GPUTAP_BUILD_FOLDER "/tests/librdc_module.so"}},
                             [&](std::string_view line) { log.emplace_back(line); });
  std::filesystem::current_path(before);
  sampler.watch({{GPUTAP_FIELD_POWER, kRoundsSoFar}, {{0, 0}}});
  for (int poll = 1; poll <= 1000; ++poll) {
    const telemetry::Round round = sampler.sample();
    ASSERT_EQ(round.readings.size(), 1U);
    ASSERT_EQ(round.readings[0].raw(), poll);
  }
  EXPECT_THAT(log, testing::ElementsAre("no power of GPU 0: the module gives status 2"));
}

}  // namespace
}  // namespace gputap::test
