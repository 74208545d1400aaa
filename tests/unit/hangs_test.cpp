#include <gmock/gmock.h>

#include "unit/rank_job.h"

namespace gputap::test {
namespace {

using HangKind = analysis::Hang::Kind;

CollectiveCall tensor_call() { return {.bytes = 100, .line = 31}; }
CollectiveCall data_call() { return {.bytes = 200, .line = 32}; }

// Five steps in two tensor-parallel and two data-parallel groups.
RankJob healthy_grid() {
  RankJob job(4);
  for (int step = 0; step < 5; ++step) {
    job.collective({0, 1}, kMs, tensor_call()).collective({2, 3}, kMs, tensor_call());
    job.collective({0, 2}, kMs, data_call()).collective({1, 3}, kMs, data_call());
  }
  return job;
}

// Its kind, communicator and number, the ranks to blame, and the finding's line.
auto verdict_of(const analysis::Answers& answers) {
  std::vector<uint32_t> ranks;
  for (const analysis::LastState& state : answers.last_states) {
    if (state.is_out_of_step) ranks.push_back(*state.who.rank);
  }
  const analysis::Hang hang = answers.hang.value_or(analysis::Hang());
  return std::tuple(hang.kind, answers.communicators.at(hang.group).name, hang.sequence, ranks,
                    answers.findings.at(0).sites.at(0).first.place.line.value_or(0));
}

auto verdict(HangKind kind, const char* group, uint64_t sequence, std::vector<uint32_t> ranks,
             uint32_t line) {
  return std::tuple(kind, std::string(group), sequence, std::move(ranks), line);
}

TEST(Hang, IsFollowedToTheRankThatWaitsForNoneAndToWhereItStoodBeforeTheSignal) {
  RankJob job = healthy_grid();
  job.collective({0, 1}, kMs, tensor_call()).enter(0, {0, 2}, data_call()).enter(1, {1, 3}, data_call());
  job[2].sleep(kMs);
  job.enter(2, {2, 3}, tensor_call()).enter(2, {0, 2}, data_call());
  job[3]
      .sleep(kSecond, 40)
      .sleep(kSecond, 40)
      .call("cudaFree", 50)
      .sleep(kSecond, 50)
      .sleep(kSecond, 50)
      .sleep(kSecond, 50);
  const analysis::Answers answers = job.killed_after(6 * kSecond);
  EXPECT_EQ(std::get<3>(verdict_of(answers)), std::vector{3U});
  EXPECT_EQ(std::get<4>(verdict_of(answers)), 40);
  EXPECT_EQ(answers.hang.value_or(analysis::Hang()).sequence, 6);
}

TEST(Hang, ARankWhoseKernelIsStuckHasNotComeThoughItHasLaunched) {
  RankJob job = healthy_grid();
  job[1].call("cudaLaunchKernel", 12);
  job.leave_open(1, "spin");
  job.enter(0, {0, 1}, tensor_call()).enter(1, {0, 1}, tensor_call());
  EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kAbsent, "0 1", 6, {1}, 12));
}

TEST(Hang, InACircleIsDueToTheRankThatLeftOneOut) {
  for (const uint32_t skipper : {0U, 1U}) {
    RankJob job(2);
    const RankJob::Ranks forward{0, 1};
    const RankJob::Ranks backward{1, 0};
    for (int step = 0; step < 5; ++step)
      job.collective(forward, kMs, tensor_call()).collective(backward, kMs, data_call());
    job.enter(skipper, backward, data_call()).enter(1 - skipper, forward, tensor_call());
    EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kAbsent, "0 1", 6, {skipper}, 31));
  }
}

TEST(Hang, IsStillSeenOnceAWatchdogHasAbortedTheKernel) {
  RankJob job = healthy_grid();
  job.enter(0, {0, 1}, tensor_call(), 10 * kSecond);
  job[1].sleep(kSecond, 40);
  EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kAbsent, "0 1", 6, {1}, 40));
}

TEST(Hang, ThatAllHaveEnteredBlamesNone) {
  RankJob job = healthy_grid();
  job.enter(2, {2, 3}, tensor_call()).enter(3, {2, 3}, tensor_call());
  job.collective({0, 1}, kMs, tensor_call()).enter(0, {0, 2}, data_call());
  EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kUnfinished, "2 3", 6, {}, 31));
}

TEST(Hang, IsNoneWhereAllAreKilledTogetherOrAPauseHidesARank) {
  for (const bool is_paused : {false, true}) {
    RankJob job = healthy_grid();
    if (is_paused) job[1].add(CoverageChange{.time{job[1].host}, .coverage = Coverage::kPaused});
    job.enter(0, {0, 1}, tensor_call());
    const analysis::Answers answers = job.killed_after(is_paused ? kSecond : 100 * kMs);
    EXPECT_FALSE(answers.hang && answers.hang->kind != HangKind::kUnfinished);
    EXPECT_TRUE(std::ranges::none_of(answers.last_states, &analysis::LastState::is_out_of_step));
  }
}

TEST(Mismatch, OfTwoIsDueToTheRarerCall) {
  for (const uint32_t wrong : {0U, 1U}) {
    for (const CollectiveCall& call :
         {CollectiveCall{"allreduce", 104, 31}, CollectiveCall{"allgather", 100, 31}}) {
      RankJob job = healthy_grid();
      job.enter(wrong, {0, 1}, call).enter(1 - wrong, {0, 1}, tensor_call());
      EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kMismatch, "0 1", 6, {wrong}, 31));
    }
  }
}

TEST(Mismatch, AfterAnOmissionNamesWhatWasLeftOut) {
  for (const uint32_t skipper : {0U, 1U}) {
    RankJob job(2);
    for (int step = 0; step < 5; ++step)
      job.collective({0, 1}, kMs, tensor_call()).collective({0, 1}, kMs, data_call());
    job.enter(skipper, {0, 1}, data_call()).enter(1 - skipper, {0, 1}, tensor_call());
    EXPECT_EQ(verdict_of(job.killed_after(kSecond)), verdict(HangKind::kMismatch, "0 1", 11, {skipper}, 31));
  }
}

TEST(Mismatch, OfRootsIsNamedThoughTheJobEndedWell) {
  RankJob job(3);
  for (uint32_t rank = 0; rank < 3; ++rank)
    job.enter(rank, {0, 1, 2}, {"broadcast", 8, 20 + rank, rank == 1 ? 1U : 0U}, kMs);
  const analysis::Answers answers = job.builder.answers();
  EXPECT_EQ(verdict_of(answers), verdict(HangKind::kMismatch, "0 1 2", 1, {1}, 21));
  EXPECT_FALSE(answers.hang.value_or(analysis::Hang()).has_stopped);
}

}  // namespace
}  // namespace gputap::test
