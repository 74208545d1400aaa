#include "analysis/comparison/comparison.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "analysis/comparison/statistics.h"
#include "analysis/comparison/student.h"
#include "analysis/moments.h"

namespace gputap::analysis {
namespace {

using Verdict = Comparison::Verdict;

TEST(Statistics, StudentsQuantilesAreThoseOfAPrintedTable) {
  EXPECT_NEAR(student_quantile(1, 0.05), 12.706, 1e-3);
  EXPECT_NEAR(student_quantile(4, 0.01), 4.604, 1e-3);
  EXPECT_NEAR(student_quantile(60, 0.01), 2.660, 1e-3);
}

TEST(Statistics, WelchsMarginHasTheFreedomOfTheSideThatVaries) {
  EXPECT_NEAR(welch_margin(2, 6, 2, 6, 0.01), 3.169 * std::sqrt(8.0 / 6), 1e-3);
  EXPECT_NEAR(welch_margin(2, 5, 0, 100, 0.01), 4.604 * std::sqrt(4.0 / 5), 1e-3);
  EXPECT_EQ(welch_margin(0, 2, 0, 2, 0.01), 0);
}

TEST(Statistics, MomentsCountWhatWasNotAddedAsZero) {
  Moments moments;
  moments.add(4);
  EXPECT_DOUBLE_EQ(moments.deviation(4), 2);
}

TEST(Statistics, OutliersMoveNeitherTheMidmeanNorTheRobustDeviation) {
  EXPECT_EQ(midmean({1000, 2, 4, -1000}), 3);
  EXPECT_NEAR(robust_deviation({1, 2, 3, 4, 1000}), 1.4826, 1e-9);
}

TEST(Statistics, ValuesThatFollowEachOtherCountForLess) {
  const std::vector<double> taking_turns{1, -1, 1, -1, 1, -1, 1, -1};
  const std::vector<double> drifting{1, 1, 1, 1, -1, -1, -1, -1};
  EXPECT_NEAR(series_margin(taking_turns, 0.01), 3.499 / std::sqrt(7), 1e-3);
  // Neighbours correlate by 5/8.
  EXPECT_NEAR(series_margin(drifting, 0.01), 3.499 / std::sqrt(7) * std::sqrt(13.0 / 3), 1e-3);
}

TEST(Statistics, ResidualsLeaveOnlyWhatOneSeriesHas) {
  const std::vector<double> rest =
      residuals(std::vector{1.0, 5.0, 1.0, 5.0, 1.0}, std::vector{2.0, 10.0, 9.0, 10.0});
  EXPECT_THAT(rest, testing::ElementsAre(0, 0, 7, 0));
  EXPECT_EQ(two_sided_reach(rest), 0);
  EXPECT_EQ(two_sided_reach(std::vector{-2.0, 1.0, 70.0}), 2);
}

TEST(Statistics, FurtherRunsReplaceTheAssumedMarginWithTheirSpread) {
  const std::vector<double> one{100};
  const std::vector<double> close{100, 100.1, 99.9};
  const std::vector<double> apart{100, 110, 90};
  EXPECT_EQ(margin_between_runs(one, one, 3, 0.01), 3);
  EXPECT_LT(margin_between_runs(close, close, 3, 0.01), 1);
  EXPECT_GT(margin_between_runs(apart, apart, 3, 0.01), 15);
}

// A made-up job, in milliseconds. Its device is busy for 90% of each step.
struct Job {
  size_t steps = 100;
  // Whether the trace shows them.
  bool has_steps = true;
  // Standard deviations, as shares.
  double jitter = 0.03;
  double run_offset = 0.01;
  double step_ms = 10;
  // Every 20th step waits this long.
  double stall_ms = 0;
  // After the steps.
  double other_work_ms = 0;
  double other_idle_ms = 0;
  double start_up_ms = 2000;
};

RunCosts run_job(const Job& job, std::mt19937_64& random) {
  constexpr double kMs = 1e6;
  constexpr double kCorrelation = 0.5;
  std::student_t_distribution<double> heavy_tailed(4);
  std::normal_distribution<double> normal;
  const double pace = kMs * (1 + job.run_offset * normal(random));
  RunCosts::Steps steps{.is_from_ranges = true, .name = "step", .count = job.steps};
  double drift = 0;
  Moments work;
  for (size_t step = 0; step < job.steps; ++step) {
    // Student's t with four degrees of freedom has a variance of 2.
    drift = kCorrelation * drift + std::sqrt((1 - kCorrelation * kCorrelation) / 2) * heavy_tailed(random);
    const double ns = pace * job.step_ms * std::exp(job.jitter * drift);
    work.add(0.9 * ns);
    steps.durations_ns.push_back(ns + (step % 20 == 19 ? pace * job.stall_ms : 0));
  }
  steps.mean_ns = mean(steps.durations_ns);
  const auto count = static_cast<double>(job.steps);
  RunCosts run{.span_ns = steps.mean_ns * count + pace * (job.other_work_ms + job.other_idle_ms),
               .busy_ns = work.sum + pace * job.other_work_ms};
  run.duration_ns = run.span_ns + kMs * job.start_up_ms * std::exp(0.15 * normal(random));
  run.busy = {{run.busy_ns, count}, {work.sum / count, 1}, work.deviation(job.steps)};
  steps.busy_share = work.sum / run.busy_ns;
  if (job.has_steps) run.steps = steps;
  return run;
}

Comparison compare_jobs(const Job& before, const Job& after, size_t runs = 1, uint64_t seed = 0) {
  std::mt19937_64 random(seed);
  const auto runs_of = [&](const Job& job) {
    std::vector<RunCosts> all(runs);
    std::ranges::generate(all, [&] { return run_job(job, random); });
    return all;
  };
  std::vector<RunCosts> earlier = runs_of(before);
  return compare(std::move(earlier), runs_of(after));
}

int gate_failures(const Job& before, const Job& after, size_t runs, double percent = 5) {
  int failures = 0;
  for (uint64_t seed = 0; seed < 100; ++seed)
    failures += compare_jobs(before, after, runs, seed).fails_gate(percent) ? 1 : 0;
  return failures;
}

// Each takes 10% longer.
std::vector<Job> slowdowns_of(const Job& job) {
  const double tenth_ms =
      0.1 * (static_cast<double>(job.steps) * (job.step_ms + job.stall_ms / 20) + job.other_work_ms);
  std::vector<Job> jobs(job.has_steps ? 4 : 2, job);
  for (double* ms : {&jobs[0].step_ms, &jobs[0].stall_ms, &jobs[0].other_work_ms}) *ms *= 1.1;
  jobs[1].other_work_ms += tenth_ms;
  if (!job.has_steps) return jobs;
  jobs[2].stall_ms += tenth_ms * 20 / static_cast<double>(job.steps);
  jobs[3].other_idle_ms += tenth_ms;
  return jobs;
}

TEST(Gate, FailsFewEqualPairsAndNearlyAllThatAreATenthSlower) {
  const std::vector<std::pair<Job, size_t>> cases{
      {{.steps = 20, .jitter = 0.02}, 1},
      {{.steps = 200, .run_offset = 0.015}, 1},
      {{.steps = 2000, .jitter = 0.1}, 1},
      {{.stall_ms = 30}, 1},
      {{.other_work_ms = 200}, 1},
      {{.has_steps = false}, 1},
      {{.steps = 20}, 3},
      {{.run_offset = 0.015}, 3},
      {{.steps = 200, .run_offset = 0.02}, 5},
      {{.has_steps = false, .run_offset = 0.02}, 5},
  };
  for (size_t index = 0; index < cases.size(); ++index) {
    const auto& [job, runs] = cases[index];
    EXPECT_LE(gate_failures(job, job, runs), 2) << "case " << index;
    for (const Job& slower : slowdowns_of(job))
      EXPECT_GE(gate_failures(job, slower, runs), 95) << "case " << index;
  }
}

TEST(Gate, GoesByTheSpreadBetweenRuns) {
  const Job erratic{.run_offset = 0.1};
  EXPECT_GT(gate_failures(erratic, erratic, 1), 20);
  EXPECT_LE(gate_failures(erratic, erratic, 5), 2);
  const Job steady{.jitter = 0.01, .run_offset = 0.002};
  Job slower = steady;
  slower.step_ms *= 1.02;
  EXPECT_EQ(gate_failures(steady, slower, 1, 1), 0);
  EXPECT_GE(gate_failures(steady, slower, 3, 1), 95);
}

TEST(Gate, FailsOnStallsOfAnySizeOnMoreStepsAndOnASlowStart) {
  for (const Job& slower :
       {Job{.stall_ms = 200}, Job{.stall_ms = 1e6}, Job{.steps = 110}, Job{.start_up_ms = 8000}})
    EXPECT_GE(gate_failures({}, slower, 1), 95);
}

TEST(Comparison, SeldomCallsEqualRunsChanged) {
  int same = 0;
  for (uint64_t seed = 0; seed < 100; ++seed)
    same +=
        compare_jobs({.run_offset = 0.007}, {.run_offset = 0.007}, 1, seed).verdict == Verdict::kSame ? 1 : 0;
  EXPECT_GE(same, 97);
}

TEST(Comparison, CannotTellShortRunsApart) {
  const Comparison both = compare_jobs({.steps = 3, .has_steps = false, .step_ms = 0.1},
                                       {.steps = 3, .has_steps = false, .step_ms = 0.2});
  EXPECT_EQ(both.verdict, Verdict::kUnclear);
  EXPECT_FALSE(both.fails_gate(5));
}

TEST(Comparison, CallsARunFasterOnlyIfItDidAllItsWork) {
  for (const bool has_steps : {true, false}) {
    const Job job{.has_steps = has_steps};
    EXPECT_EQ(compare_jobs(job, {.has_steps = has_steps, .step_ms = 8}).verdict, Verdict::kFaster);
    EXPECT_EQ(compare_jobs(job, {.steps = 50, .has_steps = has_steps, .step_ms = 8}).doubt,
              Comparison::Doubt::kLessWork);
  }
  Comparison faster = compare_jobs({}, {.step_ms = 8});
  faster.after[0].lost_events = 1;
  EXPECT_EQ(compare(faster.before, faster.after).doubt, Comparison::Doubt::kMissingEvents);
}

TEST(Comparison, AFailureFailsTheGateOnlyOnTheLaterSide) {
  Comparison runs = compare_jobs({}, {.steps = 10}, 2);
  runs.after[1].failure = "it crashed";
  EXPECT_EQ(compare(runs.before, runs.after).verdict, Verdict::kFailed);
  EXPECT_TRUE(compare(runs.before, runs.after).fails_gate(1000));
  EXPECT_FALSE(compare(runs.after, runs.before).fails_gate(5));
}

TEST(Comparison, JudgesExcerptsByTheirStepsAlone) {
  Comparison runs = compare_jobs({.steps = 50}, {});
  runs.before[0].is_excerpt = true;
  EXPECT_EQ(compare(runs.before, runs.after).verdict, Verdict::kSame);
}

TEST(Comparison, ComparesStepsOfDifferentKindsOnlyIfTheyAreAsMany) {
  Comparison runs = compare_jobs({}, {.steps = 1000, .step_ms = 1});
  runs.after[0].steps->is_from_ranges = false;
  const Comparison different = compare(runs.before, runs.after);
  EXPECT_EQ(different.step_kinds, Comparison::StepKinds::kDifferent);
  EXPECT_NEAR(different.overall.percent(different.overall.delta_ns()), 0, 5);
  runs = compare_jobs({}, {});
  runs.after[0].steps->name = "ProfilerStep#";
  EXPECT_TRUE(compare(runs.before, runs.after).is_by_step);
}

TEST(Comparison, ShowsWholeRunsWhereTheChangeIsOutsideTheSteps) {
  EXPECT_FALSE(compare_jobs({}, {.other_work_ms = 500}).is_by_step);
  EXPECT_TRUE(compare_jobs({}, {.step_ms = 15}).is_by_step);
  EXPECT_TRUE(compare_jobs({}, {.steps = 150}).is_by_step);
}

}  // namespace
}  // namespace gputap::analysis
