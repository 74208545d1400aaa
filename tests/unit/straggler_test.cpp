#include <gmock/gmock.h>

#include "unit/rank_job.h"

namespace gputap::test {
namespace {

// Ranks 0 and 1 reduce large tensors, and 2 and 3 small ones. `late_ns` is added to one rank's computing.
std::optional<analysis::Straggler> straggler_of_two_groups(bool is_recorded, uint32_t late_rank,
                                                           uint64_t late_ns) {
  TraceBuilder builder;
  for (int round = 0; round < 21; ++round) {
    for (uint32_t rank = 0; rank < 4; ++rank)
      builder.rank(rank).launch("gemm", kMs + (rank == late_rank ? late_ns : 0));
    builder.all_reduce({0, 1}, 4 * kMs, is_recorded ? 1 : 0)
        .all_reduce({2, 3}, 100 * kUs, is_recorded ? 2 : 0);
  }
  return builder.answers().straggler;
}

TEST(Straggler, RanksAreComparedOnlyWithinTheirGroup) {
  for (const bool is_recorded : {true, false}) {
    EXPECT_FALSE(straggler_of_two_groups(is_recorded, 0, 0));
    for (const uint32_t late_rank : {0U, 3U}) {
      const auto straggler = straggler_of_two_groups(is_recorded, late_rank, kMs);
      ASSERT_TRUE(straggler);
      EXPECT_EQ(std::pair(*straggler->who.rank, straggler->waited_ns), std::pair(late_rank, 20 * kMs));
      EXPECT_EQ(straggler->evidence, is_recorded ? model::Evidence::kRecorded : model::Evidence::kInferred);
    }
  }
}

TEST(Straggler, ARankThatMakesItsPartnerLateTooIsStillFound) {
  TraceBuilder builder;
  for (int round = 0; round < 10; ++round) {
    for (uint32_t rank = 0; rank < 8; ++rank)
      builder.rank(rank).launch("gemm", rank == 5 ? 3 * kMs : 2 * kMs);
    for (uint32_t pair = 0; pair < 4; ++pair) builder.all_reduce({2 * pair, 2 * pair + 1}, kMs, 2 + pair);
    builder.all_reduce({0, 1, 2, 3, 4, 5, 6, 7}, kMs, 1);
  }
  const auto straggler = builder.answers().straggler;
  ASSERT_TRUE(straggler);
  EXPECT_EQ(*straggler->who.rank, 5);
}

TEST(Straggler, ARankThatIsLateOnceIsNone) {
  TraceBuilder builder;
  for (int round = 0; round < 20; ++round) {
    builder.rank(0).launch("gemm", kMs);
    builder.rank(1).launch("gemm", round == 9 ? 400 * kMs : kMs);
    builder.all_reduce({0, 1}, kMs, 1);
  }
  EXPECT_FALSE(builder.answers().straggler);
}

TEST(Straggler, SequenceNumbersMatchRanksWhoseTracesBeginAtDifferentCollectives) {
  RankJob job(2);
  for (uint64_t round = 0; round < 14; ++round) {
    job.is_recorded = {true, round >= 3};
    job[0].launch("gemm", kMs);
    job[1].launch("gemm", 2 * kMs);
    job.collective({0, 1}, round % 2 * 8 * kMs + kMs);
  }
  const auto straggler = job.builder.answers().straggler;
  ASSERT_TRUE(straggler);
  EXPECT_EQ(std::pair(*straggler->who.rank, straggler->ranks[0].waited_ns), std::pair(1U, 10 * kMs));
}

// Two tensor-parallel and two data-parallel groups. `work` gets each rank and step.
analysis::Answers answers_of_grid(const std::function<void(TraceBuilder::Rank&, uint32_t, int)>& work,
                                  RankJob job = RankJob(4)) {
  job.steps(20, [&](int step) {
    for (uint32_t rank = 0; rank < 4; ++rank) work(job[rank], rank, step);
    job.collective({0, 1}, kMs).collective({2, 3}, kMs).collective({0, 2}, kMs).collective({1, 3}, kMs);
  });
  return job.builder.answers();
}

TEST(Straggler, IsFollowedThroughTheGroupsToItsKernel) {
  const analysis::Answers answers = answers_of_grid([](TraceBuilder::Rank& own, uint32_t rank, int /*step*/) {
    own.launch("attention", 5 * kMs, 10)
        .launch(rank == 1 ? "large_gemm" : "gemm", rank == 1 ? 8 * kMs : 5 * kMs, 11);
  });
  ASSERT_TRUE(answers.straggler);
  EXPECT_EQ(std::pair(*answers.straggler->who.rank, answers.straggler->excess_ns),
            std::pair(1U, 3 * kMs * 19));
  ASSERT_EQ(answers.straggler->causes.size(), 1);
  const analysis::Difference& cause = answers.straggler->causes[0];
  EXPECT_EQ(std::tuple(cause.kind, cause.name, *cause.site.place.line),
            std::tuple(analysis::Difference::Kind::kKernel, "large_gemm", 11U));
  std::map<std::string, uint32_t> late;
  for (const analysis::CommunicatorSummary& each : answers.communicators) {
    if (each.straggler) late[each.name] = *each.straggler->rank;
  }
  EXPECT_EQ(late, (std::map<std::string, uint32_t>{{"0 1", 1}, {"0 2", 0}, {"1 3", 1}}));
}

TEST(Straggler, ASlowLinkMakesItsGroupLate) {
  RankJob job(6);
  job.steps(20, [&](int /*step*/) {
    for (uint32_t rank = 0; rank < 6; ++rank) job[rank].launch("gemm", 5 * kMs, 11);
    job.collective({0, 1}, kMs).collective({2, 3}, 3 * kMs).collective({4, 5}, kMs);
    job.collective({0, 2, 4}, kMs).collective({1, 3, 5}, kMs);
  });
  const std::optional<analysis::Straggler> late = job.builder.answers().straggler;
  ASSERT_TRUE(late);
  EXPECT_EQ((std::set{*late->who.rank, *late->equally_late.at(0).rank}), (std::set{2U, 3U}));
  EXPECT_EQ(std::pair(late->causes.at(0).kind, late->causes[0].extra_ns),
            std::pair(analysis::Difference::Kind::kTransfers, 2 * kMs * 19));
}

TEST(Straggler, MayBeLateInOnlySomeSteps) {
  const analysis::Answers answers = answers_of_grid([](TraceBuilder::Rank& own, uint32_t rank, int step) {
    if (rank == 0 && step % 4 == 0) own.sleep(20 * kMs, 7);
    own.launch("gemm", 10 * kMs);
  });
  ASSERT_TRUE(answers.straggler);
  EXPECT_EQ(std::pair(*answers.straggler->who.rank, *answers.findings[0].sites.at(0).first.place.line),
            std::pair(0U, 7U));
}

TEST(Straggler, WhoseKernelsAreAllSlowerIsThrottledOnlyWhereItsClockSaysSo) {
  for (const bool has_telemetry : {false, true}) {
    RankJob job(4);
    for (uint32_t rank = 0; rank < 4 && has_telemetry; ++rank) {
      const StringId identity = job.builder.string("GPU-" + std::to_string(rank));
      job[rank].add(Device{.index = rank, .identity = identity});
      job.builder.add(Telemetry{{kSecond},
                                {2 * kSecond},
                                rank == 2 ? 1.5e9 : 1.8e9,
                                rank,
                                1,
                                job.builder.string("clock"),
                                {},
                                {},
                                {},
                                identity});
    }
    const auto work = [](TraceBuilder::Rank& own, uint32_t rank, int /*step*/) {
      for (uint32_t line = 1; line <= 4; ++line)
        own.launch("kernel" + std::to_string(line), kUs * line * (rank == 2 ? 1200 : 1000), line);
    };
    const auto straggler = answers_of_grid(work, std::move(job)).straggler;
    ASSERT_TRUE(straggler);
    EXPECT_EQ(key_of(straggler->causes.at(0).kind), has_telemetry ? "clock" : "all_kernels");
  }
}

TEST(Straggler, ThatChangesFromStepToStepIsAnImbalance) {
  const analysis::Answers answers = answers_of_grid([](TraceBuilder::Rank& own, uint32_t rank, int step) {
    own.launch("gemm", static_cast<int>(rank) == step % 4 ? 18 * kMs : 10 * kMs);
  });
  EXPECT_FALSE(answers.straggler);
  ASSERT_TRUE(answers.imbalance);
  EXPECT_NEAR(answers.imbalance->share, 6.0 / 20, 0.01);
}

// Four micro-batches go forward through four stages, and back.
analysis::Answers answers_of_pipeline(uint64_t third_stage_ns) {
  RankJob job(4);
  job.steps(8, [&](int /*step*/) {
    for (uint32_t turn = 0; turn < 32; ++turn) {
      const uint32_t stage = turn < 16 ? turn % 4 : 3 - turn % 4;
      if (turn % 4 != 0) job.transfer(turn < 16 ? stage - 1 : stage + 1, stage, 10 * kUs);
      job[stage].launch("layers", stage == 2 ? third_stage_ns : 10 * kMs);
    }
  });
  return job.builder.answers();
}

TEST(Pipeline, HasABubbleAndNoStraggler) {
  const analysis::Answers answers = answers_of_pipeline(10 * kMs);
  EXPECT_FALSE(answers.straggler || answers.imbalance);
  ASSERT_TRUE(answers.pipeline);
  // Of p stages and m micro-batches, it is (p - 1) / (m + p - 1).
  EXPECT_NEAR(answers.pipeline->bubble_share, 3.0 / 7, 0.01);
  EXPECT_EQ(std::pair(answers.pipeline->stages, answers.findings.at(0).kind),
            std::pair(4U, analysis::Finding::Kind::kPipelineBubble));
}

TEST(Pipeline, ItsLateStageIsTheStraggler) {
  const auto straggler = answers_of_pipeline(13 * kMs).straggler;
  ASSERT_TRUE(straggler);
  EXPECT_EQ(std::pair(*straggler->who.rank, straggler->causes.at(0).name),
            std::pair(2U, std::string("layers")));
}

TEST(Communicators, TellTransferFromWaitingAndWhatWasHidden) {
  RankJob job(4);
  for (int round = 0; round < 5; ++round) {
    for (uint32_t rank = 0; rank < 4; ++rank) job[rank].launch("gemm", rank == 3 ? 5 * kMs : kMs);
    const uint64_t end = job[3].ready_at() + 2 * kMs;
    job.collective({0, 1, 2, 3}, 2 * kMs, {.bytes = 8'000'000});
    for (uint32_t rank = 0; rank < 4; ++rank)
      job[rank].call("cudaLaunchKernel").kernel("beside", {end - kMs, end}, 1).sync();
  }
  const analysis::CollectiveTotals totals = job.builder.answers().communicators.at(0).collectives.at(0);
  EXPECT_EQ(std::tuple(totals.count, totals.transfer_ns, totals.waited_ns, totals.hidden_ns),
            std::tuple(5U, 10 * kMs, 15 * kMs, 5 * kMs));
  EXPECT_NEAR(totals.bus_bytes_per_second.value_or(0), 8e6 * 2 * 3 / 4 / 2e-3, 1);
}

TEST(Communicators, ASendThatWasBufferedGivesNoBandwidth) {
  RankJob job(2);
  job.enter(0, {0, 1}, {"send", 1 << 20, 30, 1}, kUs);
  job[1].sleep(kMs);
  job.enter(1, {0, 1}, {"recv", 1 << 20, 30, 0}, kUs);
  const analysis::CollectiveTotals totals = job.builder.answers().communicators.at(0).collectives.at(0);
  EXPECT_EQ(std::tuple(totals.count, totals.waited_ns, totals.bus_bytes_per_second),
            std::tuple(1U, 0U, std::nullopt));
}

}  // namespace
}  // namespace gputap::test
