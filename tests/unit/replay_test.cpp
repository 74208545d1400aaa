// Predictions against the same job, made again with the change by a simulation that shares no code with them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "analysis/replays.h"
#include "replay/scenario.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

analysis::Replay replay_with(const TraceBuilder& job, const std::vector<std::string>& texts,
                             const Layout& layout = {}) {
  const auto built = job.build(layout);
  const std::vector<replay::WhatIf> changes(texts.begin(), texts.end());
  return analysis::replay_changes(built->model, analysis::summarise(built->model).answers, changes).value();
}

double predicted_ms(const TraceBuilder& job, const std::string& change) {
  return static_cast<double>(replay_with(job, {change}).predicted_ns.value()) / kMs;
}

// A program that is drawn from a seed, on ranks whose clocks are far apart. Its compute is on queue 0, and
// its collectives on queue 1.
class RandomJob {
 public:
  struct Factors {
    double gemm = 1;
    double line_40 = 1;
    double collective = 1;
    // Of the last rank, over the others'.
    double straggling = 1.5;
  };

  explicit RandomJob(unsigned seed) : ranks_(1 + seed % 3) {
    std::mt19937 random(seed);
    for (int count = 0; count < 12; ++count)
      program_.push_back({static_cast<Verb>(random() % 8), (100 + random() % 2000) * kUs});
    for (const Verb verb : {Verb::kGemm, Verb::kCompute, Verb::kAllReduce, Verb::kSleep})
      program_.push_back({verb, (1000 + random() % 8000) * kUs});
    std::ranges::shuffle(program_, random);
    // A step's first call is at its start, whatever is drawn.
    program_.insert(program_.begin(), {Verb::kCompute, 10 * kUs});
  }

  uint32_t ranks() const { return ranks_; }

  void run(TraceBuilder& job, const Factors& factors, int steps) const {
    for (uint32_t rank = 0; rank < ranks_; ++rank) job.rank(rank).host += offset_of(rank);
    for (int step = 0; step < steps; ++step) {
      std::vector<uint64_t> begins;
      begins.reserve(ranks_);
      for (uint32_t rank = 0; rank < ranks_; ++rank) begins.push_back(job.rank(rank).host);
      for (const Action& action : program_) act(job, action, factors);
      for (uint32_t rank = 0; rank < ranks_; ++rank)
        job.rank(rank).add(
            Range{.begin{begins[rank]}, .end{job.rank(rank).host}, .thread = 1, .name = job.string("step")});
    }
  }

  // Once the lead of the host and of each queue has settled.
  double step_ns(const Factors& factors) const {
    const auto end_after = [&](int steps) {
      TraceBuilder job;
      run(job, factors, steps);
      return static_cast<double>(job.rank().idle_at());
    };
    return (end_after(12) - end_after(8)) / 4;
  }

 private:
  enum class Verb : uint8_t {
    kGemm,
    kCompute,
    kSideKernel,
    kAllReduce,
    kJoin,
    kSleep,
    kWaitForQueue,
    kOtherGemm
  };
  struct Action {
    Verb verb{};
    uint64_t ns = 0;
  };

  static uint64_t offset_of(uint32_t rank) { return 3600 * kSecond * rank; }
  static uint64_t scaled(uint64_t ns, double factor) {
    return static_cast<uint64_t>(static_cast<double>(ns) * factor);
  }

  static void wait_for_queue(TraceBuilder::Rank& rank, uint32_t queue, uint32_t other) {
    rank.call("cudaEventRecord", 30)
        .add(EventRecord{.time{rank.host}, .correlation = rank.correlation, .queue = other});
    rank.call("cudaStreamWaitEvent", 30)
        .add(StreamWait{.time{rank.host},
                        .correlation = rank.correlation,
                        .awaited = rank.correlation - 1,
                        .queue = queue});
    rank.busy_until[queue] = std::max(rank.busy_until[queue], rank.busy_until[other]);
  }

  void all_reduce(TraceBuilder& job, uint64_t ns) const {
    uint64_t last = 0;
    for (uint32_t rank = 0; rank < ranks_; ++rank) {
      wait_for_queue(job.rank(rank), 1, 0);
      last = std::max(last, job.rank(rank).call("cudaLaunchKernel", 30).ready_at(1) - offset_of(rank));
    }
    for (uint32_t number = 0; number < ranks_; ++number) {
      TraceBuilder::Rank& rank = job.rank(number);
      rank.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                  {rank.ready_at(1), last + ns + offset_of(number)}, 1);
    }
  }

  void act(TraceBuilder& job, const Action& action, const Factors& factors) const {
    if (action.verb == Verb::kAllReduce) return all_reduce(job, scaled(action.ns, factors.collective));
    for (uint32_t number = 0; number < ranks_; ++number) {
      TraceBuilder::Rank& rank = job.rank(number);
      const uint64_t ns = scaled(action.ns, number != 0 && number + 1 == ranks_ ? factors.straggling : 1);
      if (action.verb == Verb::kGemm || action.verb == Verb::kOtherGemm)
        rank.launch("gemm", scaled(ns, factors.gemm));
      if (action.verb == Verb::kCompute) rank.launch("add", ns, 11);
      if (action.verb == Verb::kSideKernel) rank.launch("side", ns, 12, 2);
      if (action.verb == Verb::kJoin) wait_for_queue(rank, 0, 1);
      if (action.verb == Verb::kSleep)
        rank.sleep(scaled(ns + kMs, factors.line_40), 40).launch("after", kUs, 41, 2);
      if (action.verb != Verb::kWaitForQueue) continue;
      rank.call("cudaStreamSynchronize", 20, rank.ready_at(0) - rank.host + 2 * kUs)
          .add(Synchronization{.time{rank.host},
                               .correlation = rank.correlation,
                               .agent = 0,
                               .queue = 0,
                               .scope = WaitScope::kQueue});
    }
  }

  uint32_t ranks_;
  std::vector<Action> program_;
};

TEST(Replay, PredictsRandomJobsAsTheyRunAfterTheChange) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    const RandomJob random(seed);
    TraceBuilder job;
    job.has_own_hosts = true;
    random.run(job, {}, 24);
    const auto built = job.build();
    const analysis::Summary summary = analysis::summarise(built->model);
    const replay::Graph graph = analysis::replay_graph(built->model, &summary.answers.steps.value());
    const auto expect = [&](const std::string& change, const RandomJob::Factors& factors) {
      replay::Scenario scenario(graph, replay::Recording::kKept);
      replay::WhatIf(change).apply(scenario);
      const double truth = random.step_ns(factors);
      EXPECT_NEAR(scenario.predict(), truth, 0.02 * truth) << change << ", seed " << seed;
    };
    expect("kernel:gemm=1", {});
    expect("kernel:gemm=0.2", {.gemm = 0.2});
    expect("kernel:gemm=3", {.gemm = 3});
    expect("host:train.py:40=0", {.line_40 = 0});
    expect("host:train.py:40=4", {.line_40 = 4});
    expect("collective:AllReduce=5", {.collective = 5});
    if (random.ranks() > 1)
      expect("rank:" + std::to_string(random.ranks() - 1) + "=median", {.straggling = 1});
  }
}

TEST(Replay, GainsEndAtTheNextBottleneck) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  rank.steps(20, [&](int /*step*/) { rank.launch("gemm", 10 * kMs).sleep(6 * kMs, 40).launch("add", kUs); });
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=0.8"), 8, 0.02);
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=0.1"), 6, 0.02);
  EXPECT_NEAR(predicted_ms(job, "host:.*=0"), 10, 0.02);
  EXPECT_NEAR(predicted_ms(job, "host:main=2"), 12, 0.03);
  EXPECT_THROW(predicted_ms(job, "host:train.py:4=0"), std::runtime_error);
}

TEST(Replay, ALaunchThatWaitedForRoomIsNoTimeOfTheHost) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  std::deque<uint64_t> ends;
  rank.steps(10, [&](int /*step*/) {
    for (int count = 0; count < 300; ++count) {
      const uint64_t room = ends.size() >= 1000 ? ends[ends.size() - 1000] : 0;
      const uint64_t begin =
          rank.call("cudaLaunchKernel", 10, std::max(room, rank.host) - rank.host + 5 * kUs).ready_at();
      ends.push_back(rank.kernel("gemm", {begin, begin + 100 * kUs}).idle_at());
    }
  });
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=0.25"), 7.5, 0.05);
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=0"), 1.5, 0.05);
}

TEST(Replay, AProgramMayMakeAQueueForEachLaunch) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  rank.steps(400, [&](int step) {
    rank.sleep(100 * kUs).launch("gemm", 900 * kUs, 10, static_cast<uint32_t>(step)).sync();
  });
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=2"), 1.905, 0.01);
}

TEST(Replay, TheMainThreadWaitsForTheBackwardThread) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  const auto pass = [&](uint32_t thread, uint32_t line) {
    rank.thread = thread;
    for (int count = 0; count < 20; ++count) rank.sleep(95 * kUs).launch("add", kUs, line);
  };
  rank.steps(8, [&](int /*step*/) {
    pass(1, 10);
    pass(2, 11);
    pass(1, 12);
  });
  EXPECT_NEAR(predicted_ms(job, "host:train.py:11=0"), 4, 0.02);
  EXPECT_NEAR(predicted_ms(job, "host:train.py:1[02]=0"), 2, 0.02);
}

// Its host waits for a pageable copy, whose synchronisation no row names.
TEST(Replay, ABlockingCopyHoldsItsHostUntilItIsMadeAsynchronous) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  rank.steps(10, [&](int /*step*/) {
    const uint64_t begin = rank.sleep(3 * kMs, 40).launch("gemm", 5 * kMs).idle_at();
    rank.call("cudaMemcpyAsync", 20, begin + 2 * kMs - rank.host)
        .add(Copy{.begin{begin},
                  .end{begin + 2 * kMs},
                  .correlation = rank.correlation,
                  .direction = Direction::kDeviceToHost,
                  .host_memory = HostMemory::kPageable});
    rank.busy_until[0] = rank.host;
    rank.call("cudaStreamSynchronize", 20);
  });
  EXPECT_NEAR(predicted_ms(job, "copy:pageable=0.5"), 9, 0.02);
  const auto built = job.build();
  const analysis::Summary summary = analysis::summarise(built->model);
  const replay::Graph graph = analysis::replay_graph(built->model, &summary.answers.steps.value());
  replay::Scenario scenario(graph, replay::Recording::kKept);
  for (replay::Index work = 0; work < graph.work().size(); ++work) {
    if (graph.work()[work].activity.is_pageable) scenario.make_asynchronous(work);
  }
  EXPECT_NEAR(scenario.predict() / kMs, 7, 0.02);
}

TEST(Replay, TwoLinesShareASilenceAsTheSamplesOfAllStepsSay) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  uint64_t look = rank.host;
  const auto sleep = [&](uint64_t ns, uint32_t line) {
    for (rank.host += ns; look < rank.host; look += 50 * kMs)
      rank.add(HostSample{.time{look}, .thread = 1, .frame = rank.frame(line)});
  };
  rank.steps(60, [&](int /*step*/) {
    sleep(7 * kMs, 40);
    sleep(14 * kMs, 41);
    rank.launch("add", kUs);
  });
  EXPECT_NEAR(predicted_ms(job, "host:train.py:40=0"), 14, 0.5);
}

TEST(Replay, ASilenceThatACallbackEndsIsAWait) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  rank.steps(10, [&](int /*step*/) {
    rank.launch("gemm", 20 * kMs).call("cuLaunchHostFunc", 10);
    rank.sleep(rank.idle_at() - rank.host + 500 * kUs);
  });
  EXPECT_NEAR(predicted_ms(job, "kernel:gemm=0.5"), 10.5, 0.02);
}

TEST(Replay, TakesRecordingOutOnlyWhereTheHostIsTheLimit) {
  for (const auto& [kernel_ns, untraced_ms] : {std::pair(kUs, 1.5), std::pair(18 * kUs, 1.8)}) {
    TraceBuilder job;
    TraceBuilder::Rank& rank =
        job.rank().add(Overhead{.begin{kSecond}, .end{2 * kSecond}, .launches = 100, .added_ns = 500 * kUs});
    rank.steps(8, [&, ns = kernel_ns](int /*step*/) {
      for (int count = 0; count < 100; ++count) rank.sleep(15 * kUs).launch("add", ns);
    });
    EXPECT_NEAR(static_cast<double>(replay_with(job, {}).untraced_ns.value()) / kMs, untraced_ms, 0.11);
  }
}

TEST(Replay, TheCriticalPathGoesThroughTheRankThatComesLast) {
  TraceBuilder job;
  for (int step = 0; step < 8; ++step) {
    const std::vector<uint64_t> begins{job.rank(0).host, job.rank(1).host};
    job.rank(0).launch("gemm", 2 * kMs);
    job.rank(1).sleep(5 * kMs, 40).launch("gemm", 2 * kMs);
    job.all_reduce({0, 1}, kMs);
    for (const uint32_t rank : {0U, 1U})
      job.rank(rank).sync().add(
          Range{.begin{begins[rank]}, .end{job.rank(rank).host}, .thread = 1, .name = job.string("step")});
  }
  const analysis::Replay replay = replay_with(job, {}, {.budget_bytes = 1, .block_rows = 16, .shuffle = 1});
  std::vector<std::string> stretches;
  uint64_t total_ns = 0;
  for (const analysis::PathStretch& each : replay.path) {
    total_ns += each.time.ns();
    if (each.time.ns() >= kMs && each.kind != replay::StretchKind::kCollective)
      stretches.push_back(each.name + ":" + std::to_string(*each.site.place.line) + " on " +
                          std::to_string(*each.who.rank));
  }
  EXPECT_THAT(stretches, testing::ElementsAre(":40 on 1", "gemm:10 on 1"));
  EXPECT_EQ(total_ns, replay.measured_ns);
  EXPECT_EQ(replay.path_totals[static_cast<size_t>(replay::StretchKind::kCollective)], kMs);
}

TEST(Replay, RanksAlsoMeetInCollectivesOfTheirHosts) {
  TraceBuilder job;
  for (const uint32_t number : {0U, 1U, 2U}) {
    TraceBuilder::Rank& rank = job.rank(number);
    const uint64_t own_ns = (number == 2 ? 9 : 4) * kMs;
    rank.steps(10, [&](int /*step*/) {
      rank.launch("gemm", own_ns).sync();
      rank.range("gloo:all_reduce", [&] { rank.sleep(11 * kMs - own_ns); }).launch("add", kUs);
    });
  }
  EXPECT_NEAR(predicted_ms(job, "rank:2=median"), 6, 0.02);
  EXPECT_NEAR(predicted_ms(job, "rank:0=0.5"), 11, 0.02);
  EXPECT_NEAR(predicted_ms(job, "collective:gloo=0"), 9, 0.02);
}

// A graph of two branches and a kernel that needs both, which no row says.
TEST(Replay, AGraphsKernelsFollowEachOtherAcrossQueues) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  const auto add = [&](const std::string& name, uint64_t begin, uint64_t ms, uint32_t queue) {
    rank.add(Dispatch{.begin{begin},
                      .end{begin + ms * kMs},
                      .correlation = rank.correlation,
                      .graph_node = begin + queue,
                      .queue = queue,
                      .name = job.string(name)});
  };
  rank.steps(10, [&](int /*step*/) {
    const uint64_t begin = rank.call("cudaGraphLaunch", 10).host;
    add("left", begin, 3, 0);
    add("right", begin, 5, 1);
    add("both", begin + 5 * kMs, 1, 0);
    rank.busy_until[0] = begin + 6 * kMs;
    rank.sync();
  });
  EXPECT_NEAR(predicted_ms(job, "kernel:left=0.5"), 6, 0.02);
  EXPECT_NEAR(predicted_ms(job, "kernel:right=0.2"), 4, 0.02);
}

TEST(Replay, ASampleOfStepsOrOfTheTraceStandsForAll) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = job.rank();
  rank.steps(200, [&](int /*step*/) {
    for (int count = 0; count < 10; ++count) rank.sleep(100 * kUs).launch("gemm", 300 * kUs).sync();
  });
  const auto built = job.build({.block_rows = 256});
  replay::Subject subject{.process = 1, .step_ns = 4.05 * kMs};
  for (model::StepId step = 2; step <= 200; ++step) subject.steady.push_back(step);
  subject.durations_ns.assign(subject.steady.size(), subject.step_ns);
  const auto expect = [&](const replay::Sample& sample, double ms, size_t most_pieces) {
    const replay::Graph graph(built->model, sample);
    replay::Scenario scenario(graph, replay::Recording::kKept);
    replay::WhatIf("kernel:gemm=0").apply(scenario);
    EXPECT_LE(graph.work().size(), most_pieces);
    EXPECT_NEAR(graph.measured_ns() / kMs, ms, 0.01 * ms);
    EXPECT_NEAR(scenario.predict() / graph.measured_ns(), 1.05 / 4.05, 0.03);
  };
  expect(replay::sample_steps(built->model, {subject}, {.events = 1200}), 4.05, 450);
  expect(replay::sample_trace(built->model, {.events = 1200}), 810, 450);
  expect(replay::sample_trace(built->model), 810, 2000);
}

}  // namespace
}  // namespace gputap::test
