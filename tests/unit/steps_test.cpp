#include "model/steps.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using model::StepSource;

void times(int count, const std::function<void(int)>& body) {
  for (int number = 0; number < count; ++number) body(number);
}

// One process, whose calls have stacks once it has entered a function.
class Steps : public testing::Test {
 protected:
  // `body` runs in that function, which is called at `line` of the present one.
  void in(uint32_t line, const std::string& function, const std::function<void()>& body,
          const std::string& file = "/home/me/train.py") {
    const Function caller = std::exchange(function_, {frame(line), file, function});
    body();
    function_ = caller;
  }

  void in_main(const std::function<void()>& body) { in(0, "main", body); }

  void call(const std::string& name, uint32_t line) {
    const uint64_t begin = std::exchange(rank.host, rank.host + 5 * kUs);
    rank.add(Call{.begin{begin},
                  .end{rank.host},
                  .correlation = ++rank.correlation,
                  .thread = 1,
                  .name = builder.string(name),
                  .frame = frame(line)});
  }

  void launch(const std::string& name, uint32_t line = 1) {
    call("cudaLaunchKernel", line);
    rank.kernel(name, {rank.ready_at(), rank.ready_at() + 20 * kUs});
  }

  void sync(uint32_t line = 1) { call("cudaDeviceSynchronize", line); }

  void layer() {
    launch("norm", 2);
    launch("gemm", 3);
    launch("attend", 4);
  }

  // `range` names each layer.
  void pass(int layers = 12, const std::function<std::string(int)>& range = {}) {
    launch("embed", 1);
    times(layers, [&](int number) {
      if (!range) return layer();
      rank.range(range(number), [&] { layer(); });
    });
    launch("head", 5);
  }

  void module(uint32_t line) {
    in(
        line, "Module._call_impl", [&] { pass(); }, "/lib/site-packages/torch/nn/modules/module.py");
  }

  void update(uint32_t line) {
    in(
        line, "Adam.step", [&] { times(2, [&](int) { launch("update"); }); }, "/lib/torch/optim/adam.py");
  }

  model::ProcessSteps steps(const Layout& layout = {}, std::string_view chosen = "", uint32_t process = 1) {
    const auto built = builder.build(layout);
    return model::find_steps(built->trace, built->model.names(), trace::RangeNames(built->trace),
                             chosen)[process];
  }

  size_t count() { return steps().spans.size(); }

  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();

 private:
  struct Function {
    uint32_t caller = 0;
    std::string file;
    std::string name;
  };

  uint32_t frame(uint32_t line) {
    if (function_.name.empty()) return 0;
    const auto [entry, is_new] =
        frames_.try_emplace({function_.caller, function_.name, line}, frames_.size() + 1);
    if (is_new) {
      rank.add(Frame{.id = entry->second,
                     .parent = function_.caller,
                     .file = builder.string(function_.file),
                     .function = builder.string(function_.name),
                     .line = line});
    }
    return entry->second;
  }

  Function function_;
  std::map<std::tuple<uint32_t, std::string, uint32_t>, uint32_t> frames_;
};

// Ranges

TEST_F(Steps, AreNamedRangesWithAnEvaluationBetweenSome) {
  times(12, [&](int step) {
    rank.range("TrainStep " + std::to_string(step), [&] { pass(); });
    if (step % 4 == 3) times(3, [&](int) { pass(); });
  });
  const model::ProcessSteps found = steps();
  EXPECT_EQ(std::tuple(found.name, found.spans.size(), found.evidence),
            std::tuple("TrainStep #", 12, model::Evidence::kInferred));
}

class StepsOfOnePass : public Steps, public testing::WithParamInterface<const char*> {};

TEST_P(StepsOfOnePass, AreNoneWhateverItsLayersAreCalled) {
  pass(24, [&](int number) { return fmt::format(fmt::runtime(GetParam()), number); });
  EXPECT_EQ(count(), 0);
}

INSTANTIATE_TEST_SUITE_P(Names, StepsOfOnePass,
                         testing::Values("batch_matmul", "Mixer", "Dense_{}", "layer {}", "stepper",
                                         "literal{}"));

TEST_F(Steps, HoldTheRangesOfTheirLayers) {
  times(6, [&](int) { pass(12, [](int) { return "Mixer"; }); });
  EXPECT_EQ(count(), 6);
}

TEST_F(Steps, HoldNumberedPhases) {
  times(9, [&](int) {
    times(3, [&](int phase) {
      rank.range("step" + std::to_string(phase), [&] { launch(std::to_string(phase)); });
    });
    sync();
  });
  EXPECT_EQ(count(), 9);
}

TEST_F(Steps, AreNoRangesOfALibrary) {
  times(20, [&](int) {
    const uint64_t begin = rank.host;
    layer();
    rank.add(Range{
        .begin{begin}, .end{rank.host}, .name = builder.string("Sort"), .domain = builder.string("CCCL")});
  });
  EXPECT_EQ(count(), 0);
}

TEST_F(Steps, AreNoSingleKernelsUnlessTheUserSays) {
  for (const std::string id : {"9f3a", "1234", "beef", "77c1"})
    rank.range("request " + id, [&] { launch("k"); });
  EXPECT_EQ(count(), 0);
  const model::ProcessSteps chosen = steps({}, "request #");
  EXPECT_EQ(std::pair(chosen.spans.size(), chosen.evidence),
            std::pair(size_t{4}, model::Evidence::kRecorded));
  EXPECT_EQ(steps({}, "request 1234").spans.size(), 1);
}

TEST_F(Steps, FollowTheRuleOfMostRanks) {
  times(3, [&](int number) {
    TraceBuilder::Rank& each = builder.rank(static_cast<uint32_t>(number));
    const auto four_steps = [&] { each.steps(4, [&](int) { each.launch("gemm", kMs); }); };
    times(2, [&](int) { number == 0 ? (void)each.range("iteration", four_steps) : four_steps(); });
  });
  for (const uint32_t process : {1U, 2U, 3U}) EXPECT_EQ(steps({}, "", process).spans.size(), 8);
}

// The optimizer

TEST_F(Steps, EndWithEachUpdateAndBeginWithTheLoop) {
  std::vector<trace::Interval> expected;
  in_main([&] {
    launch("init", 9);
    times(7, [&](int step) {
      const uint64_t begin = step == 0 ? rank.host : expected.back().end;
      times(3 - step % 3, [&](int) { rank.range("forward", [&] { module(10); }); });
      update(11);
      expected.push_back({begin, rank.host - 5 * kUs + 1});
      if (step % 3 == 2) times(5, [&](int) { module(12); });
    });
  });
  EXPECT_EQ(steps().source, StepSource::kOptimizer);
  EXPECT_EQ(steps().spans, expected);
}

TEST_F(Steps, HoldOneUpdateOfEachOptimizer) {
  in_main([&] { times(8, [&](int) { module(10), update(11), module(12), update(13); }); });
  EXPECT_EQ(count(), 8);
}

TEST_F(Steps, AreMoreThanTheRangesOfTheUpdates) {
  times(5, [&](int) {
    times(2, [&](int) { pass(); });
    for (const std::string kind : {"SGD", "Adam"})
      rank.range("Optimizer.step#" + kind + ".step", [&] { launch("update"); });
  });
  EXPECT_EQ(std::pair(steps().source, count()), std::pair(StepSource::kOptimizer, size_t{5}));
}

TEST_F(Steps, LeaveOutOneInWhichTheTraceBegins) {
  in_main([&] {
    launch("head", 10), update(11);
    times(4, [&](int) { times(9, [&](int) { launch("head", 10); }), update(11); });
  });
  EXPECT_EQ(count(), 4);
}

TEST_F(Steps, AreAGraphsReplaysAndNotItsWarmUp) {
  in_main([&] {
    times(3, [&](int) { module(10), update(11); });
    rank.sync(0);
    times(30, [&](int) {
      call("cudaGraphLaunch", 12);
      times(40, [&](int node) {
        rank.add(Dispatch{.begin{rank.host},
                          .end{rank.host += kUs},
                          .correlation = rank.correlation,
                          .graph_node = 1U + static_cast<uint32_t>(node),
                          .name = builder.string("gemm")});
      });
    });
  });
  EXPECT_EQ(count(), 30);
}

// Loops. One kernel's name serves for all, so that only the stacks tell.

TEST_F(Steps, AreTheOutermostLoopWhereverItsFunctionIsCalled) {
  const auto run = [&] {
    launch("k", 1);
    times(6, [&](int) { launch("k", 2), launch("k", 3); });
    launch("k", 4);
  };
  in_main([&] {
    in(10, "run", run);
    times(20, [&](int) { in(11, "run", run); });
  });
  EXPECT_EQ(std::pair(steps().name, count()), std::pair(std::string("train.py:1"), size_t{21}));
}

TEST_F(Steps, OnEitherSideOfAPauseReachIntoIt) {
  const auto four_steps = [&] { times(4, [&](int) { launch("k", 1), launch("k", 2), launch("k", 3); }); };
  in_main([&] {
    four_steps();
    launch("k", 1), launch("k", 2);
    rank.add(CoverageChange{.time{rank.host}, .coverage = Coverage::kPaused}).sleep(kMs);
    rank.add(CoverageChange{.time{rank.host}, .coverage = Coverage::kRecorded});
    four_steps();
  });
  const auto built = builder.build();
  const auto is_whole = [&](const trace::Interval& span) {
    return built->trace.processes()[1].windows.is_recorded(span.begin, span.end);
  };
  EXPECT_EQ(std::ranges::count_if(steps().spans, is_whole), 7);
}

TEST_F(Steps, AreNoEpochs) {
  const auto batches = [&] { times(10, [&](int) { launch("k", 1), launch("k", 2); }); };
  in_main([&] { times(3, [&](int) { in(10, "fit", batches), in(11, "evaluate", [&] { launch("k"); }); }); });
  EXPECT_EQ(count(), 30);
}

TEST_F(Steps, AreTheCallsOfAFunctionOfThatName) {
  in_main([&] {
    times(3, [&](int) {
      launch("shuffle", 10);
      times(10, [&](int) { in(11, "train_step", [&] { launch("k", 1), launch("k", 2); }); });
    });
  });
  EXPECT_EQ(count(), 30);
}

TEST_F(Steps, AreNotFoundInsideAModule) {
  in_main([&] { module(10); });
  EXPECT_EQ(count(), 0);
}

TEST_F(Steps, AreLeftOutWhereRequestsAndTokensFitAlike) {
  in_main([&] {
    times(5, [&](int) {
      launch("prompt", 10);
      in(11, "generate", [&] { times(8, [&](int) { module(1), launch("sample", 2), sync(3); }); });
    });
  });
  EXPECT_EQ(count(), 0);
}

// Patterns

TEST_F(Steps, AreNoKernelThatRepeats) {
  times(2000, [&](int number) { number % 10 == 9 ? sync() : launch("beta"); });
  EXPECT_EQ(count(), 0);
}

TEST_F(Steps, AreNoLayersOfPassesThatOnlyAWaitParts) {
  times(40, [&](int) { times(12, [&](int) { layer(); }), sync(); });
  EXPECT_THAT(count(), testing::AnyOf(0, 40));
}

TEST_F(Steps, RepeatAFewKernelsAndAWait) {
  launch("init");
  times(15, [&](int) { layer(), sync(); });
  times(9, [&](int) { launch("check"); });
  EXPECT_EQ(count(), 15);
}

TEST_F(Steps, RepeatMoreOftenThanLayersDo) {
  times(300, [&](int) { layer(); });
  EXPECT_EQ(count(), 300);
}

TEST_F(Steps, AreNoLargeLayersThoughLittleLiesBetweenPasses) {
  times(30, [&](int) {
    launch("embed");
    times(12 * 20, [&](int number) { launch(std::to_string(number % 20)); });
  });
  EXPECT_EQ(count(), 30);
}

TEST_F(Steps, HoldMicroBatchesWhereAKernelNamesTheOptimizer) {
  times(22, [&](int step) {
    times(4, [&](int) { pass(5); });
    launch("void fused_adam<float>(float*)");
    if (step % 5 == 4) launch("accuracy"), sync();
  });
  EXPECT_THAT(count(), testing::AnyOf(21, 22));
}

TEST_F(Steps, OfALongRunBeginWithTheirCallsInAnyLayout) {
  std::vector<uint64_t> begins;
  times(300, [&](int) { begins.push_back(rank.host), pass(); });
  const std::vector<trace::Interval> spans = steps().spans;
  EXPECT_TRUE(std::ranges::equal(spans, begins, {}, &trace::Interval::begin));
  EXPECT_EQ(steps({.budget_bytes = 1, .block_rows = 2000, .shuffle = 1}).spans, spans);
}

}  // namespace
}  // namespace gputap::test
