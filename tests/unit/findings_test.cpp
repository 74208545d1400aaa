#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using Kind = analysis::Finding::Kind;

// The milliseconds that each recurring finding charges to a step.
std::map<Kind, long> step_costs(const analysis::Answers& answers) {
  std::map<Kind, long> costs;
  for (const analysis::Finding& finding : answers.findings) {
    if (!finding.pause)
      costs[finding.kind] =
          std::lround(static_cast<double>(answers.steps->for_each_step(finding.cost_ns)) / kMs);
  }
  return costs;
}

analysis::Answers answers_of_steps(int count, const std::function<void(TraceBuilder::Rank&, int)>& body) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().launch("set_up", kUs).sync();
  rank.steps(count, [&](int step) { body(rank, step); });
  return builder.answers();
}

TEST(Findings, ALoaderAndAWaitAreEachChargedWithWhatRemovingThemWouldSave) {
  for (const long loader : {3, 10, 50}) {
    const auto answers = answers_of_steps(20, [&](auto& rank, int /*step*/) {
      rank.sleep(static_cast<uint64_t>(loader) * kMs, 5).launch("gemm", 6 * kMs).sync();
    });
    EXPECT_EQ(step_costs(answers), (std::map<Kind, long>{{Kind::kHostBusy, loader},
                                                         {Kind::kSynchronization, std::min(loader, 6L)}}));
  }
}

TEST(Findings, WhatHappenedOnceIsAPauseAndNoCostOfEveryStep) {
  const auto answers = answers_of_steps(30, [](auto& rank, int step) {
    rank.sleep((step == 17 ? 402 : 2) * kMs, 5).launch("gemm", 10 * kMs).sync();
  });
  EXPECT_EQ(step_costs(answers).at(Kind::kHostBusy), 2);
  const analysis::Finding& first = answers.findings.at(0);
  ASSERT_TRUE(first.pause);
  EXPECT_EQ(std::tuple(first.kind, first.pause->step, first.cost_ns),
            std::tuple(Kind::kHostBusy, 17, 400 * kMs));
}

TEST(Findings, APauseDoesNotLendItsLineToSilencesThatNoSampleSaw) {
  const auto answers = answers_of_steps(30, [](auto& rank, int step) {
    const uint32_t sampled_line = step == 17 ? 7 : step == 5 ? 5 : 0;
    rank.sleep((step == 17 ? 400 : 4) * kMs, sampled_line).launch("gemm", kMs);
  });
  const auto recurring = std::ranges::find_if(answers.findings, [](const auto& each) { return !each.pause; });
  ASSERT_NE(recurring, answers.findings.end());
  EXPECT_EQ(recurring->sites.at(0).first.place.line, 5);
}

TEST(Findings, OneSlowLaunchIsNotSmallKernels) {
  const auto answers = answers_of_steps(10, [](auto& rank, int step) {
    rank.call("cudaLaunchKernel", 10, step == 6 ? 90 * kMs : 5 * kUs)
        .kernel("gemm", {rank.host, rank.host + 16 * kMs})
        .sync();
  });
  ASSERT_EQ(answers.findings.size(), 1);
  EXPECT_TRUE(answers.findings[0].pause);
  EXPECT_EQ(answers.steps->slow.at(0).number, 6);
}

TEST(Findings, RareStallsRecurAndSayInHowManySteps) {
  const auto answers = answers_of_steps(100, [](auto& rank, int step) {
    rank.sleep(step % 20 == 0 ? 200 * kMs : 0, 5).launch("gemm", 10 * kMs).sync();
  });
  EXPECT_EQ(step_costs(answers), (std::map<Kind, long>{{Kind::kHostBusy, 10}}));
  EXPECT_EQ(answers.findings.at(0).slow_steps, 5);
}

TEST(Findings, ALongWarmUpIsNoCostOfAStep) {
  const auto answers = answers_of_steps(200, [](auto& rank, int step) {
    if (step <= 60) rank.call("cuModuleLoadData", 3, 50 * kMs);
    rank.launch("gemm", 10 * kMs).sync();
  });
  EXPECT_EQ(answers.steps->breakdown.total(), answers.steps->steady.total());
  EXPECT_EQ(answers.steps->main().whole.size(), 200);
  EXPECT_EQ(answers.steps->main().warm_up, 60);
  EXPECT_THAT(answers.findings, testing::IsEmpty());
}

TEST(Findings, APollingLoopIsAWaitWhetherRecordedAsOneCallOrAsMany) {
  for (const bool is_one_call : {true, false}) {
    const auto answers = answers_of_steps(10, [&](auto& rank, int /*step*/) {
      rank.launch("gemm", 4 * kMs);
      if (is_one_call) rank.call("cudaEventQuery", 7, 4 * kMs, 200);
      while (rank.host < rank.idle_at()) rank.sleep(18 * kUs).call("cudaEventQuery", 7, 2 * kUs);
      rank.sleep(900 * kUs);
    });
    ASSERT_EQ(answers.findings.size(), 1);
    const analysis::Finding& finding = answers.findings[0];
    EXPECT_EQ(std::tuple(finding.kind, finding.name, *finding.sites.at(0).first.place.line),
              std::tuple(Kind::kSynchronization, "cudaEventQuery", 7));
    EXPECT_EQ(finding.evidence, is_one_call ? model::Evidence::kRecorded : model::Evidence::kInferred);
  }
}

TEST(Findings, AFewQueriesAroundALoaderAreNoLoop) {
  const auto answers = answers_of_steps(10, [](auto& rank, int /*step*/) {
    rank.call("cudaEventQuery")
        .call("cudaEventQuery")
        .sleep(10 * kMs, 5)
        .call("cudaEventQuery")
        .call("cudaEventQuery")
        .launch("gemm", kMs);
  });
  EXPECT_EQ(step_costs(answers), (std::map<Kind, long>{{Kind::kHostBusy, 9}}));
}

TEST(Findings, EveryStretchKeepsItsCauseWhileAnotherDeviceIdles) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().launch("first", kUs);
  for (int index = 0; index < 5000; ++index) rank.call("cudaMalloc", 4, 100 * kUs);
  rank.launch("last", kUs);
  EXPECT_EQ(builder.answers().breakdown[analysis::TimeCategory::kAllocation], 500 * kMs - kUs);
}

}  // namespace
}  // namespace gputap::test
