#include "model/phases.h"

#include "model/requests.h"
#include "unit/framework_fixture.h"

namespace gputap::test {
namespace {

class Phases : public FrameworkJob {
 protected:
  void train(
      int steps, const Body& after_each = [] {}) {
    repeat(steps, [&] { micro_batch(), update(), after_each(); });
  }

  void score(uint32_t line = 50, const std::string& root = "Net") {
    rank.no_grad([&] { pass(line, "score", root); });
  }

  void in_function(const Body& body) {
    rank.no_grad([&] { rank.in("torch/autograd/function.py", "Function.apply", body); });
  }
};

TEST_F(Phases, OfAStepWithAllItsParts) {
  copy(Direction::kHostToDevice, 1);
  repeat(5, [&] {
    repeat(3, [&] {
      rank.range("enumerate(DataLoader)#Iter.__next__", [&] { rank.sleep(2 * kMs); });
      copy(Direction::kHostToDevice, 2);
      micro_batch();
      work("metric", 9);
    });
    rank.at(8, [&] { rank.in("torch/nn/utils/clip_grad.py", "_get_total_norm", [&] { work("clip"); }); });
    update();
    rank.range("Optimizer.zero_grad#SGD.zero_grad", [&] { work("zero", 11); });
  });
  EXPECT_EQ(passes(), (Counts{{"data", 15}, {"forward", 15}, {"backward", 15}, {"optimizer", 5}}));
  EXPECT_EQ(phases_of(name_of(Direction::kHostToDevice)), (Counts{{"setup", 1}, {"data", 15}}));
  EXPECT_EQ(phases_of("loss"), (Counts{{"forward", 15}}));
  EXPECT_EQ(phases_of("metric"), (Counts{{"other", 15}}));
  for (const std::string_view kernel : {"clip", "zero"})
    EXPECT_EQ(phases_of(kernel), (Counts{{"optimizer", 5}}));
  const model::ProcessPhases& phases = model().phases(1);
  EXPECT_EQ(phases[model::Phase::kData].host_ns, 15 * (2 * kMs + 5 * kUs));
  EXPECT_EQ(phases[model::Phase::kForward].host_ns, 15 * (15 * kUs));
  ASSERT_EQ(step_count(), 5);
  for (const model::PhaseTotals& step : phases.steps)
    EXPECT_EQ(step[static_cast<size_t>(model::Phase::kBackward)].passes, 3);
  EXPECT_EQ(model().steps(1).evidence, model::Evidence::kRecorded);
}

// The number of steps from one evaluation to the next, and of its passes.
class Evaluations : public Phases, public testing::WithParamInterface<std::pair<int, int>> {};

TEST_P(Evaluations, LieOutsideTheSteps) {
  const auto [steps, passes_in_each] = GetParam();
  const int count = 12 / steps;
  for (int each = 0; each < count; ++each) {
    train(steps);
    rank.at(40, [&, inner = passes_in_each] {
      copy(Direction::kHostToDevice, 49);
      repeat(inner, [&] { score(); });
      work("accuracy", 51);
    });
    rank.sync(41).sleep(30 * kMs);
  }
  EXPECT_EQ(
      passes(),
      (Counts{{"forward", 12}, {"backward", 12}, {"optimizer", 12}, {"evaluation", count * passes_in_each}}));
  EXPECT_EQ(model().phases(1).evaluations.size(), count);
  for (const std::string_view name : {std::string_view("accuracy"), name_of(Direction::kHostToDevice)})
    EXPECT_EQ(phases_of(name), (Counts{{"evaluation", count}}));
  for (const model::Activity& each : all("score")) EXPECT_EQ(each.step, 0);
  const analysis::Steps found = builder.answers().steps.value();
  EXPECT_EQ(found.main().whole.size(), 12);
  EXPECT_THAT(found.slow, testing::IsEmpty());
  EXPECT_LT(found.breakdown.total(), 12 * (200 * kUs));
}

INSTANTIATE_TEST_SUITE_P(Rhythms, Evaluations,
                         testing::Values(std::pair(4, 3), std::pair(2, 40), std::pair(1, 1),
                                         std::pair(12, 2)));

TEST_F(Phases, OneLineMayTrainAndEvaluate) {
  repeat(2, [&] {
    train(5);
    repeat(3, [&] { rank.no_grad([&] { pass(3), work("loss", 4); }); });
  });
  EXPECT_EQ(phases_of("loss"), (Counts{{"forward", 10}, {"evaluation", 6}}));
  EXPECT_EQ(passes()["evaluation"], 6);
}

TEST_F(Phases, AnEvaluationIsCutOffARangeOfSteps) {
  rank.steps(8, [&](int step) {
    if (step == 3) score();
    train(1);
    if (step == 5) score();
  });
  EXPECT_EQ(std::pair(model().steps(1).source, step_count()),
            std::pair(model::StepSource::kRanges, size_t{8}));
  for (const model::Activity& each : all("score")) EXPECT_EQ(each.step, 0);
  for (const model::Activity& each : all("gemm")) EXPECT_NE(each.step, 0);
}

TEST_F(Phases, ATeacherIsForwardAndOnePassWithItsStudent) {
  repeat(6, [&] { score(2, "Teacher"), train(1); });
  EXPECT_EQ(phases_of("score"), (Counts{{"forward", 12}}));
  EXPECT_EQ(passes()["forward"], 6);
}

TEST_F(Phases, APartOfAModelMaySwitchGradientsOff) {
  train(4);
  rank.module("Net", "Net", [&] { rank.no_grad([&] { work("rotary"); }), work("gemm", 11); });
  EXPECT_EQ(phases_of("rotary"), (Counts{{"forward", 1}}));
}

TEST_F(Phases, InsideAFunctionTheLinksTell) {
  const auto compiled = [&](uint32_t line, const std::string& kernel) {
    Forward forward;
    rank.at(line, [&] { rank.module("Net", "Net", [&] { in_function([&] { forward = work(kernel); }); }); });
    return forward;
  };
  train(8);
  backward({compiled(20, "linked")});
  update();
  compiled(21, "unlinked");
  EXPECT_EQ(phases_of("linked"), (Counts{{"forward", 1}}));
  EXPECT_EQ(phases_of("unlinked"), (Counts{{"evaluation", 1}}));
}

TEST_F(Phases, WhatACompilerRunsIsNoPass) {
  const auto run = [&] { work("first", 11), work("second", 12); };
  rank.at(3, [&] {
    rank.module("Net", "Net", [&] {
      rank.in("torch/_dynamo/convert_frame.py", "_compile", [&] { rank.no_grad([&] { repeat(3, run); }); });
      run();
    });
  });
  backward({{}}), update(), train(8);
  EXPECT_EQ(passes(), (Counts{{"forward", 9}, {"backward", 9}, {"optimizer", 9}}));
}

TEST_F(Phases, ALastStepMayHaveFewerMicroBatchesAndALoaderNoneLeft) {
  const auto fetch = [&] { rank.range("enumerate(DataLoader)#Iter.__next__", [&] { rank.sleep(kUs); }); };
  for (const int micro_batches : {4, 4, 4, 1})
    repeat(micro_batches, [&] { fetch(), micro_batch(); }), update();
  fetch();
  EXPECT_EQ(step_count(), 4);
  EXPECT_EQ(passes()["data"], 13);
}

TEST_F(Phases, WithoutTrainingAllPassesAreForward) {
  repeat(3, [&] { score(20); });
  repeat(7, [&] { score(21); });
  EXPECT_EQ(passes(), (Counts{{"forward", 10}}));
}

TEST_F(Phases, AThreadThatFetchesDataCutsNoPass) {
  repeat(4, [&] {
    Forward last;
    const uint32_t fetching = rank.frame(70);
    rank.module("Net", "Net", [&] {
      work("gemm");
      rank.add(Call{.begin{rank.host},
                    .end{++rank.host},
                    .correlation = ++rank.correlation,
                    .thread = 2,
                    .name = builder.string("cudaLaunchKernel"),
                    .frame = fetching})
          .kernel("augment", {rank.host, rank.host + kUs}, 1);
      last = work("gemm", 11);
    });
    backward({last});
  });
  EXPECT_EQ(passes(), (Counts{{"forward", 4}, {"backward", 4}}));
  EXPECT_EQ(phases_of("augment"), (Counts{{"other", 4}}));
}

TEST_F(Phases, AnOptimizerMayCallAClosure) {
  repeat(5, [&] {
    rank.range("Optimizer.step#SGD.step", [&] {
      rank.at(7, [&] { rank.in("torch/optim/sgd.py", "SGD.step", [&] { micro_batch(), work("update"); }); });
    });
  });
  EXPECT_EQ(passes(), (Counts{{"forward", 5}, {"backward", 5}, {"optimizer", 5}}));
  EXPECT_EQ(phases_of("loss"), (Counts{{"forward", 5}}));
  EXPECT_EQ(step_count(), 5);
}

TEST_F(Phases, AreInferredFromStacksAlone) {
  const auto inside = [&](uint32_t line, const std::string& file, const std::string& function) {
    rank.at(line, [&] { rank.in(file, function, [&] { rank.launch("inner", kUs); }); });
  };
  repeat(2, [&] {
    repeat(5, [&] {
      inside(3, "torch/nn/modules/module.py", "Module._call_impl");
      rank.launch("loss", kUs, 4);
      inside(6, "torch/_tensor.py", "Tensor.backward");
      inside(7, "torch/optim/adam.py", "Adam.step");
    });
    repeat(3, [&] {
      inside(8, "torch/nn/modules/module.py", "Module._call_impl"), rank.launch("loss", kUs, 9);
    });
  });
  EXPECT_EQ(passes(), (Counts{{"forward", 10}, {"backward", 10}, {"optimizer", 10}, {"evaluation", 6}}));
  EXPECT_EQ(phases_of("loss"), (Counts{{"forward", 10}, {"evaluation", 6}}));
  EXPECT_EQ(model().phases(1).evidence, model::Evidence::kInferred);
}

TEST_F(Phases, AreUnknownWithoutAFramework) {
  rank.steps(3, [&](int) { copy(Direction::kHostToDevice, 1), rank.launch("mine", kUs); });
  EXPECT_FALSE(model().phases(1).is_known);
  EXPECT_EQ(phases_of(name_of(Direction::kHostToDevice)), (Counts{{"other", 3}}));
}

TEST_F(Phases, PyTorchsOwnRangesAreNoSteps) {
  for (const std::string name :
       {"DistributedDataParallel.forward", "Torch-Compiled Region: 0/0", "FSDP::all_gather"})
    repeat(9, [&] { rank.range(name, [&] { rank.launch("a", kUs, 0).launch("b", kUs, 0).sync(0); }); });
  EXPECT_EQ(model().steps(1).source, model::StepSource::kLaunches);
}

class Generations : public Phases {
 protected:
  // The pass keeps the device busy for 40 us.
  void embed(const std::string& indices, const std::string& root = "Net", uint32_t line = 3) {
    rank.no_grad([&] {
      rank.at(line, [&] {
        rank.module(root, root, [&] {
          work("embed", 80, "aten::embedding", "[[100, 8], " + indices + ", []]"), work("gemm", 81);
        });
      });
    });
  }

  void choose() { work("argmax", 4), rank.sync(5); }

  void decode(int count, const std::string& indices = "[1, 1]", const std::string& root = "Net") {
    repeat(count, [&] { embed(indices, root), choose(); });
  }
};

// The indices of the prompt and of a token, and how many sequences they are.
class Requests : public Generations,
                 public testing::WithParamInterface<std::tuple<const char*, const char*, uint64_t>> {};

TEST_P(Requests, HaveAPrefillAndAStepForEachFurtherToken) {
  const auto [prompt, token, sequences] = GetParam();
  for (int request = 0; request < 3; ++request) {
    work("prompt", 2);
    rank.sync(1);
    embed(prompt);
    rank.launch("slow", kMs, 4);
    choose();
    decode(4, token);
  }
  EXPECT_EQ(passes(), (Counts{{"prefill", 3}, {"decode", 12}}));
  EXPECT_EQ(phases_of("argmax"), passes());
  EXPECT_EQ(phases_of("prompt"), (Counts{{"setup", 1}, {"other", 2}}));
  EXPECT_EQ(std::pair(model().steps(1).source, step_count()),
            std::pair(model::StepSource::kDecode, size_t{12}));
  for (const model::Activity& each : all("slow")) EXPECT_EQ(each.step, 0);
  const std::vector<model::Request> requests = model::time_requests(model());
  ASSERT_EQ(requests.size(), 3);
  EXPECT_EQ(std::tuple(requests[2].prompt_tokens, requests[2].sequences, requests[2].first_token_ns),
            std::tuple(9, sequences, kMs + 65 * kUs));
  EXPECT_THAT(requests[2].further_tokens_ns, testing::AllOf(testing::SizeIs(4), testing::Each(65 * kUs)));
}

INSTANTIATE_TEST_SUITE_P(Indices, Requests,
                         testing::Values(std::tuple("[1, 9]", "[1, 1]", 1), std::tuple("[4,9]", "[4,1]", 4),
                                         std::tuple("[9]", "[1]", 1)));

TEST_F(Generations, ADecodersFirstPassEndsItsEncodersPrefill) {
  repeat(2, [&] { embed("[1, 9]", "Encoder", 2), decode(5); });
  EXPECT_EQ(passes(), (Counts{{"prefill", 2}, {"decode", 8}}));
}

TEST_F(Generations, ChunksAreOnePromptAndOneTokenIsARequest) {
  decode(1, "[1, 7]");
  repeat(2, [&] { embed("[1, 9]"); });
  choose(), decode(3);
  const std::vector<model::Request> requests = model::time_requests(model());
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(std::pair(requests[0].prompt_tokens, requests[1].prompt_tokens),
            std::pair(uint64_t{7}, uint64_t{18}));
}

TEST_F(Generations, ReplaysOfAGraphDecode) {
  Dispatch node{.graph_node = 1, .name = builder.string("replayed")};
  rank.no_grad([&] {
    rank.module("Net", "Net", [&] {
      rank.op("aten::embedding", "[[100,8],[1,1]]", "[]",
              [&] { node.frame = rank.stack(80), node.signature = rank.signature(); });
    });
  });
  decode(1, "[1, 9]");
  repeat(6, [&] {
    node.correlation = rank.call("cudaGraphLaunch", 30).correlation;
    node.begin = {rank.host};
    node.end = {rank.host += kUs};
    rank.add(node);
  });
  EXPECT_EQ(phases_of("replayed"), (Counts{{"decode", 6}}));
  EXPECT_EQ(step_count(), 6);
}

TEST_F(Generations, AreNotScoredSequencesOfWhichSomeHaveOneToken) {
  repeat(5, [&] { decode(3, "[1, 9]"), decode(1); });
  EXPECT_EQ(passes(), (Counts{{"forward", 20}}));
}

TEST_F(Generations, AreNotARecommendersLookUps) {
  decode(9, "[64, 1]");
  EXPECT_EQ(passes(), (Counts{{"forward", 9}}));
}

TEST_F(Generations, LeaveTheStepsOfTrainingAlone) {
  repeat(2, [&] { train(4), decode(1, "[1, 9]"), decode(3); });
  EXPECT_EQ(std::tuple(passes()["decode"], model().steps(1).source, step_count()),
            std::tuple(6, model::StepSource::kOptimizer, 8));
  for (const model::Activity& each : all("embed")) EXPECT_EQ(each.step, 0);
}

}  // namespace
}  // namespace gputap::test
