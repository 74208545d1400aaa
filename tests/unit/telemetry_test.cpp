#include <gmock/gmock.h>

#include <fstream>

#include "fuzz/scratch.h"
#include "telemetry/modules/amd_rdc_entities.h"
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

TEST(RdcEntities, GoByPciAddressAndTellACardsPartitionsApart) {
  using modules::RdcEntities;
  const std::vector<std::string> addresses{"0000:c1:00.0", "0000:c1:00.1", "0000:05:00.1", "0000:05:00.0"};
  const auto partition = [](uint32_t card, uint32_t number) { return 1U << 27 | number << 11 | card; };
  const auto gpus = [&](RdcEntities::Plain plain) {
    std::vector<uint32_t> found;
    for (const uint32_t index : {0U, 1U, 2U, partition(0, 1), partition(1, 0), partition(1, 2), 1U << 29})
      found.push_back(RdcEntities(addresses, plain).gpu_of(index).value_or(9));
    return found;
  };
  EXPECT_THAT(gpus(RdcEntities::Plain::kCards), testing::ElementsAre(3, 0, 9, 2, 0, 9, 9));
  EXPECT_THAT(gpus(RdcEntities::Plain::kPartitions), testing::ElementsAre(3, 2, 0, 2, 0, 9, 9));
}

}  // namespace
}  // namespace gputap::test
