#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <vector>

#include "inject/backends/cuda/light/placement.h"
#include "inject/backends/cuda/light/sampling.h"
#include "inject/backends/cuda/light/usual_durations.h"
#include "inject/frameworks/tensor_choice.h"

namespace gputap::cuda::light {
namespace {

uint64_t timed_of(Sampling& sampling, Sampling::Tally& tally, uint64_t launches) {
  uint64_t timed = 0;
  for (uint64_t launch = 0; launch < launches; ++launch) timed += sampling.takes(tally) ? 1 : 0;
  return timed;
}

TEST(LightSampling, TimesTheFirstLaunchAndThenOneInThePeriod) {
  Sampling sampling(100);
  Sampling::Tally tally;
  EXPECT_EQ(timed_of(sampling, tally, 1), 1);
  EXPECT_GE(timed_of(sampling, tally, 200), 4);
  EXPECT_NEAR(static_cast<double>(timed_of(sampling, tally, 1'000'000)), 10'000, 300);
}

TEST(LightSampling, APeriodOfOneTimesAll) {
  Sampling sampling(1);
  Sampling::Tally tally;
  EXPECT_EQ(timed_of(sampling, tally, 10'000), 10'000);
}

TEST(LightSampling, LongWorkIsTimedMoreOftenAtOnce) {
  Sampling sampling(100);
  Sampling::Tally tally;
  timed_of(sampling, tally, 1000);
  sampling.note(tally, 5'000'000);
  EXPECT_EQ(timed_of(sampling, tally, 100), 100);
  sampling.note(tally, 100'000);
  EXPECT_NEAR(static_cast<double>(timed_of(sampling, tally, 90'000)), 10'000, 300);
}

TEST(LightSampling, ShapesThatNeverRepeatCostAtMostThreeTimesThePeriod) {
  Sampling sampling(100);
  uint64_t timed = 0;
  for (int shape = 0; shape < 1'000'000; ++shape) {
    Sampling::Tally tally;
    timed += timed_of(sampling, tally, 1);
  }
  EXPECT_GT(timed, 20'000);
  EXPECT_LT(timed, 36'000);
}

TEST(LightSampling, ItKeepsStepWithNoLoop) {
  Sampling sampling(100);
  Sampling::Tally tally;
  std::vector<int> by_place(100);
  for (size_t launch = 0; launch < 1'000'000; ++launch)
    by_place[launch % 100] += sampling.takes(tally) ? 1 : 0;
  EXPECT_GT(std::ranges::min(by_place), 50);
  EXPECT_LT(std::ranges::max(by_place), 150);
}

TEST(LightSampling, ASampleThatIsDueOutlastsPiecesThatPass) {
  Sampling sampling(100);
  Sampling::Tally tally;
  timed_of(sampling, tally, 1000);
  for (int piece = 0; piece < 1000; ++piece) sampling.pass(tally);
  EXPECT_EQ(timed_of(sampling, tally, 1), 1);
}

TEST(LightTensors, InASteadyJobTheSmallOnesAreRationedAndEachKeepsItsFree) {
  using inject::torch::TensorChoice;
  const auto choice = std::make_unique<TensorChoice>();
  constexpr uint64_t kCount = 200'000;
  uint64_t taken = 0;
  for (uint64_t number = 1; number <= kCount; ++number) {
    const TensorChoice::Tensor small{512 * (number % 300 + 1), 512};
    const bool is_taken = choice->takes_allocation(small, 0, 512);
    ASSERT_EQ(choice->takes_free(small), is_taken);
    taken += is_taken ? 1 : 0;
  }
  EXPECT_NEAR(static_cast<double>(taken), 17'115, 20);
  const TensorChoice::Tensor large{512, TensorChoice::kLargeBytes};
  EXPECT_TRUE(choice->takes_allocation(large, 0, 512) && choice->takes_free(large));
}

TEST(LightTensors, WhileThePeakRisesAllAreTakenAlsoPastTheTablesRoom) {
  const auto choice = std::make_unique<inject::torch::TensorChoice>();
  for (uint64_t bytes = 512; bytes < 200'000UL * 512; bytes += 512)
    ASSERT_TRUE(choice->takes_allocation({bytes, 512}, 1, bytes));
  for (uint64_t bytes = 512; bytes < 200'000UL * 512; bytes += 512)
    ASSERT_TRUE(choice->takes_free({bytes, 512}));
}

TEST(LightDurations, ASampleCountsForTheLaunchesThatItStandsFor) {
  UsualDurations durations;
  for (int early = 0; early < 3; ++early) durations.add(1, 5000, 1);
  EXPECT_EQ(durations.add(1, 3000, 97), 3060);
  EXPECT_EQ(durations.of(2).ns, 0);
}

TEST(LightDurations, OneThatWasHeldUpCountsForTwiceTheMedian) {
  UsualDurations durations;
  for (const uint64_t ns : {1000U, 1000U, 900'000U, 1000U}) durations.add(1, ns, 10);
  EXPECT_EQ(durations.of(1).ns, 1250);
}

TEST(LightDurations, OnlyWorkWhoseSamplesWouldHaveShownItIsClearedOfOverruns) {
  enum Key : uint8_t { kBystander, kCulprit, kSuspectedOnce };
  UsualDurations durations;
  for (int round = 0; round < 200; ++round) {
    durations.add(kBystander, 5000, 4);
    durations.add(kCulprit, round % 4 == 3 ? 3'000'000 : 5000, 4);
    durations.add(kSuspectedOnce, 5000, 4);
    durations.suspect(kBystander);
    durations.suspect(kCulprit);
  }
  EXPECT_TRUE(durations.suspect(kSuspectedOnce));
  EXPECT_TRUE(durations.of(kBystander).is_steady);
  EXPECT_FALSE(durations.of(kCulprit).is_steady || durations.of(kSuspectedOnce).is_steady);
}

uint64_t ns_of(const Placement& work) { return work.end_ns - work.begin_ns; }

TEST(LightPlacement, WorkThatWaitsForTheHostKeepsItsUsualDuration) {
  std::vector<Placement> work{{100'000, 104'000, 3000}, {200'000, 204'000, 5000}};
  place(work, {0, 900'000, false});
  EXPECT_EQ(std::pair(work[0].begin_ns, work[0].end_ns), std::pair(104'000UL, 107'000UL));
  EXPECT_EQ(std::pair(work[1].begin_ns, work[1].end_ns), std::pair(204'000UL, 209'000UL));
}

TEST(LightPlacement, ABusyStreamsTimeIsSharedOutInProportion) {
  for (const double factor : {0.5, 1.5, 40.0}) {
    std::vector<Placement> work{{10, 20, 100'000}, {30, 40, 300'000}};
    place(work, {1'000'000, 1'002'000 + static_cast<uint64_t>(400'000 * factor), true});
    EXPECT_NEAR(static_cast<double>(ns_of(work[0])), 100'000 * factor, 200);
    EXPECT_NEAR(static_cast<double>(ns_of(work[1])), 300'000 * factor, 200);
  }
}

TEST(LightPlacement, AnOverrunGoesToTheWorkThatMayHaveCausedItOrElseToNone) {
  std::vector<Placement> work{{10, 20, 5000, true}, {30, 40, 3000, false}};
  EXPECT_TRUE(place(work, {1000, 2'008'000, true}));
  EXPECT_EQ(ns_of(work[0]), 5000);
  EXPECT_NEAR(static_cast<double>(ns_of(work[1])), 2e6, 200);

  work[1].is_steady = true;
  EXPECT_TRUE(place(work, {1000, 2'008'000, true}));
  EXPECT_EQ(std::tuple(ns_of(work[0]), ns_of(work[1]), work[1].end_ns),
            std::tuple(5000UL, 3000UL, 2'008'000UL));
}

TEST(LightPlacement, WorkThatWasNeverTimedGetsTheTimeThatIsLeft) {
  std::vector<Placement> work{{10, 20, 100'000}, {30, 40, 0}, {50, 60, 100'000}};
  place(work, {1'000'000, 9'203'000, true});
  EXPECT_EQ(ns_of(work[0]), 100'000);
  EXPECT_NEAR(static_cast<double>(ns_of(work[1])), 8e6, 200);
}

TEST(LightPlacement, ALateLastKernelLeavesThoseAloneThatTheHostOutlasted) {
  std::vector<Placement> work{{100'000, 104'000, 3000}, {200'000, 204'000, 50'000}};
  place(work, {0, 274'000, true});
  EXPECT_EQ(ns_of(work[0]), 3000);
  EXPECT_NEAR(static_cast<double>(ns_of(work[1])), 70'000, 200);
}

TEST(LightPlacement, AnyWorkIsInOrderAfterItsCallAndInItsStretch) {
  std::mt19937_64 random(21);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, to repeat
  for (int round = 0; round < 5000; ++round) {
    std::vector<Placement> work(1 + random() % 40);
    uint64_t now = 1'000'000;
    for (Placement& each : work) {
      now += 100 + random() % 20'000;
      each = {now, now + random() % 5000, random() % 4 != 0 ? random() % 100'000 : 0, round % 3 == 0};
    }
    const Stretch stretch{random() % now, now + 100 + random() % 3'000'000, random() % 2 == 0};
    place(work, stretch);
    uint64_t free_from = stretch.free_from_ns;
    for (const Placement& each : work) {
      ASSERT_GE(each.begin_ns, std::max(each.called_ns, free_from));
      ASSERT_GT(each.end_ns, each.begin_ns);
      free_from = each.end_ns;
    }
    // Each lasts at least a nanosecond.
    ASSERT_LE(free_from, stretch.over_by_ns + work.size());
  }
}

}  // namespace
}  // namespace gputap::cuda::light
