// Modules, operators and the causes of backward work, as recorded and as imported.
#include "model/operator_calls.h"
#include "unit/framework_fixture.h"

namespace gputap::test {
namespace {

using model::Phase;

class Origins : public FrameworkJob {};

TEST_F(Origins, ModulesFormOneTreeForAllProcesses) {
  for (TraceBuilder::Rank* each : {&rank, &builder.rank(1)}) {
    const auto inside = [&](const std::string& root, const std::string& path) {
      each->module(root, root.substr(0, root.find('#')),
                   [&] { each->module(path, "Mlp", [&] { each->launch("gemm", kUs); }); });
    };
    each->module("Loss", "Loss", [&] { each->launch("loss", kUs); });
    inside("Net", "layers.7.mlp");
    inside("Net", "Mlp");
    inside("Net#2", "Net#2.mlp");
    each->module("layers.7", "Block", [&] { each->launch("alone", kUs); });
  }
  EXPECT_THAT(modules(), testing::UnorderedElementsAre(" > Loss: Loss", " > Net: Net",
                                                       "Net > layers: ", "layers > layers.7: Block",
                                                       "layers.7 > layers.7.mlp: Mlp", "Net > Mlp: Mlp",
                                                       " > Net#2: Net", "Net#2 > Net#2.mlp: Mlp"));
  EXPECT_EQ(all("alone")[0].context, all("alone")[1].context);
}

TEST_F(Origins, ShapesAreInTheSignatureAndNotInTheContext) {
  for (const std::string shapes : {"[[2,3]]", "[[4,3]]"}) {
    rank.op("aten::linear", shapes, "[]", [&] {
      rank.op("aten::addmm", shapes, "[]", [&] { repeat(2, [&] { rank.launch("gemm", kUs); }); });
    });
    rank.observation = Observation::kLearned;
  }
  const std::vector<model::Activity> work = all("gemm");
  EXPECT_EQ(site("gemm").operation, "aten::addmm");
  EXPECT_EQ(work[0].context, work[3].context);
  EXPECT_EQ(chain(work[2].signature), "aten::linear* aten::addmm*");
  EXPECT_EQ(chain(work[3].signature), "aten::linear aten::addmm");
  EXPECT_EQ(model().signatures().shaped(model().signatures().shaped_of(work[3].signature)).shapes, "[[4,3]]");
  EXPECT_EQ(work[1].signature_evidence, model::Evidence::kRecorded);
  EXPECT_EQ(work[2].signature_evidence, model::Evidence::kInferred);
}

TEST_F(Origins, BackwardWorkIsChargedToItsCauseOrElseToItsCaller) {
  backward({pass(3), Forward()});
  const model::Site linked = site("gradient");
  EXPECT_EQ(std::tie(linked.module, linked.forward_operation, linked.operation),
            std::tuple("layers.1", "aten::linear", "aten::mul"));
  EXPECT_EQ(linked.place.line.value_or(0), 90);
  EXPECT_EQ(linked.stack.back().function, "MulBackward0");
  EXPECT_EQ(linked.stack.size(), site("gemm").stack.size() + 1);
  EXPECT_EQ(site("gradient", 1).place.line.value_or(0), 6);
  EXPECT_EQ(site("gradient", 1).module, "");
  EXPECT_EQ(phases_of("gradient"), (Counts{{"backward", 2}}));
}

TEST_F(Origins, AGraphsKernelsHaveThoseOfTheirCapture) {
  std::vector<std::pair<uint32_t, uint32_t>> nodes;
  const auto capture = [&] {
    rank.op("aten::mm", "[]", "[]", [&] { nodes.emplace_back(rank.stack(10), rank.signature()); });
  };
  rank.module("Net", "Net", capture);
  rank.backward("MmBackward0", {nodes[0].first}, capture);
  rank.at(7, [&] { rank.in("torch/optim/sgd.py", "SGD.step", capture); });
  repeat(4, [&] {
    rank.call("cudaGraphLaunch", 8);
    for (const auto& [frame, signature] : nodes)
      rank.add(Dispatch{.begin{rank.host},
                        .end{rank.host += kUs},
                        .correlation = rank.correlation,
                        .graph_node = frame,
                        .name = builder.string("node"),
                        .frame = frame,
                        .signature = signature});
  });
  EXPECT_EQ(phases_of("node"), (Counts{{"forward", 4}, {"backward", 4}, {"optimizer", 4}}));
  EXPECT_EQ(passes(), phases_of("node"));
  EXPECT_EQ(site("node", 10).module, "Net");
  EXPECT_EQ(chain(all("node")[10].signature), "aten::mm*");
}

TEST_F(Origins, ATensorHasItsLineModuleAndPhase) {
  std::vector<Allocation> tensors;
  const auto allocate = [&] {
    rank.module("Net", "Net", [&] {
      tensors.push_back({.time{rank.host++}, .process = 1, .frame = rank.stack(33)});
      work("gemm");
    });
  };
  repeat(3, [&] { allocate(), backward({{}}), update(); });
  rank.no_grad(allocate);
  model::ActivityReader reader(model());
  const model::Site first = model().site(reader.context_of(tensors[1]));
  EXPECT_EQ(std::tuple(first.place.line.value_or(0), first.module, first.phase),
            std::tuple(33, "Net", Phase::kForward));
  EXPECT_EQ(reader.context_of(tensors[3]).phase, Phase::kEvaluation);
}

TEST_F(Origins, PyTorchsRangesOnAnotherThreadLieInsideTheUsers) {
  rank.range("mine", [&] {
    rank.sleep(kUs).thread = 2;
    rank.range("nccl:all_reduce", [&] { work("reduce"); }).thread = 1;
  });
  EXPECT_EQ(site("reduce").ranges, "mine > nccl:all_reduce");
}

// As Kineto has them. The parameter says whether it took stacks.
class ImportedOrigins : public FrameworkJob, public testing::WithParamInterface<bool> {
 protected:
  void python(const std::string& name, const Body& body) {
    const uint64_t begin = rank.host++;
    body();
    if (GetParam())
      rank.add(
          PythonCall{.begin{begin}, .end{++rank.host}, .thread = rank.thread, .name = builder.string(name)});
  }

  void row(const std::string& name, Maybe64 sequence, const Body& body, const std::string& details = "{}") {
    const uint64_t begin = rank.host++;
    body();
    rank.add(Operator{.begin{begin},
                      .end{++rank.host},
                      .sequence = sequence,
                      .thread = rank.thread,
                      .name = builder.string(name),
                      .shapes = builder.string("[[2,3]]"),
                      .details = builder.string(details)});
  }

  void run(const std::string& kernel) { has_device ? rank.launch(kernel, kUs, 0) : rank.sleep(5 * kUs); }

  void net(const std::string& kernel, bool has_gradients) {
    python("nn.Module: Net_0", [&] {
      for (const std::string layer : {"Linear_0", "Linear_1"}) {
        python("nn.Module: " + layer, [&] {
          const Maybe64 number = has_gradients ? Maybe64(sequence_++) : Maybe64();
          row("aten::linear", number, [&] {
            row(
                "aten::addmm", number, [&] { repeat(2, [&] { run(kernel); }); },
                R"({"Concrete Inputs":["]","[1, 2]"],"x":[]})");
          });
        });
      }
    });
  }

  void node(const std::string& name, Maybe64 sequence, const Body& body) {
    row(
        "autograd::engine::evaluate_function: " + name, sequence, [&] { row(name, sequence, body); },
        R"({"Fwd thread id":1})");
  }

  void step() {
    row("aten::randn", {}, [&] { run("random"); });
    row("aten::clamp", sequence_, [&] { run("clamp"); });
    net("gemm", true);
    row("aten::sum", sequence_++, [&] { run("loss"); });
    python("torch/autograd/graph.py(1): _engine_run_backward", [&] {
      rank.thread = has_device ? 2 : 1;
      node("SumBackward0", sequence_ - 1, [&] { run("bare"); });
      for (const uint64_t back : {2U, 3U}) {
        node("AddmmBackward0", sequence_ - back, [&] { row("aten::mm", {}, [&] { run("gradient"); }); });
        node("AccumulateGrad", {}, [&] { row("aten::add_", {}, [&] { run("accumulate"); }); });
      }
      rank.thread = 1;
    });
    rank.range("Optimizer.step#SGD.step", [&] { row("aten::add_", {}, [&] { run("update"); }); });
  }

  void train() {
    python("train.py(1): main", [&] {
      repeat(2, [&] {
        repeat(3, [&] { step(); });
        if (GetParam()) repeat(2, [&] { net("score", false); });
      });
    });
  }

  static Counts expected_passes() {
    Counts expected{{"forward", 6}, {"backward", 6}, {"optimizer", 6}};
    if (GetParam()) expected["evaluation"] = 4;
    return expected;
  }

  bool has_device = true;

 private:
  uint64_t sequence_ = 0;
};

TEST_P(ImportedOrigins, HaveSignatures) {
  train();
  EXPECT_EQ(chain(all("gemm")[2].signature), "aten::linear* aten::addmm*");
  EXPECT_EQ(chain(all("gemm")[3].signature), "aten::linear aten::addmm");
  EXPECT_EQ(chain(all("gradient")[1].signature), "aten::mm*");
  EXPECT_EQ(chain(all("bare")[1].signature), "SumBackward0*");
  const model::Signatures& signatures = model().signatures();
  EXPECT_EQ(signatures.shaped(signatures.shaped_of(all("gemm")[0].signature)).arguments, R"(["]","[1, 2]"])");
}

TEST_P(ImportedOrigins, LinkBackwardWorkBySequenceNumbers) {
  train();
  for (const std::string_view kernel : {"gradient", "accumulate"}) {
    EXPECT_EQ(site(kernel, 2).forward_operation, "aten::linear");
    EXPECT_EQ(site(kernel, 2).module, GetParam() ? "Linear_1" : "");
    EXPECT_EQ(site(kernel, 3).module, GetParam() ? "Linear_0" : "");
    EXPECT_EQ(site(kernel).stack.size(), GetParam() ? 4 : 0);
  }
  EXPECT_EQ(site("bare").forward_operation, "aten::sum");
  EXPECT_EQ(modules().count("Net > Linear_1: Linear"), GetParam() ? 1 : 0);
}

TEST_P(ImportedOrigins, HavePhasesAndSteps) {
  train();
  EXPECT_EQ(passes(), expected_passes());
  EXPECT_EQ(step_count(), 6);
  EXPECT_EQ(phases_of("random"), (Counts{{"setup", 1}, {"other", 5}}));
  for (const auto& [kernel, phase] : {std::pair("clamp", "other"),
                                      {"loss", "forward"},
                                      {"accumulate", "backward"},
                                      {"update", "optimizer"}})
    EXPECT_THAT(phases_of(kernel), testing::ElementsAre(testing::Key(phase))) << kernel;
}

TEST_P(ImportedOrigins, StandForTheWorkWithoutADevice) {
  has_device = false;
  train();
  std::map<std::string, std::set<std::string_view>> phases;
  uint64_t self_ns = 0;
  model::scan_operator_calls(model(), [&](const model::OperatorCall& call) {
    if (call.step != 2) return;
    phases[chain(call.signature)].insert(key_of(call.context.phase));
    if (model().names()[call.context.operation] == "aten::linear") self_ns += call.self_ns;
  });
  EXPECT_THAT(phases["aten::linear aten::addmm*"], testing::ElementsAre("forward"));
  EXPECT_THAT(phases["aten::add_*"], testing::ElementsAre("backward", "optimizer"));
  EXPECT_EQ(self_ns, 4);
  EXPECT_EQ(passes(), expected_passes());
  EXPECT_EQ(step_count(), 6);
}

INSTANTIATE_TEST_SUITE_P(Stacks, ImportedOrigins, testing::Bool());

}  // namespace
}  // namespace gputap::test
