#include <gmock/gmock.h>

#include "model/generated_kernels.h"
#include "model/xla_names.h"
#include "unit/trace_builder.h"

namespace gputap::test::compiled_code {
namespace {

using analysis::TimeCategory;
using model::Phase;
using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;
using Stack = std::vector<model::Place>;

model::Place own(uint32_t line) { return {"/home/me/train.py", "main", line}; }
model::Place installed(const std::string& file, const std::string& function, uint32_t line = 1) {
  return {"/env/lib/python3.12/site-packages/" + file, function, line};
}
model::Place dynamo() { return installed("torch/_dynamo/convert_frame.py", "_compile"); }
model::Place tracing() { return installed("jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr"); }

// One process, whose stacks are given frame by frame.
struct Job {
  uint32_t number(const Stack& stack) {
    uint32_t id = 0;
    for (const model::Place& place : stack) {
      rank.add(Frame{.id = ++last_frame,
                     .parent = std::exchange(id, last_frame),
                     .file = place.file.empty() ? StringId() : builder.string(place.file),
                     .function = builder.string(place.function),
                     .line = place.line});
    }
    return id;
  }

  Job& call(const std::string& name, const Stack& stack, uint64_t ns = 5 * kUs) {
    const uint64_t begin = std::exchange(rank.host, rank.host + ns);
    rank.add(Call{.begin{begin},
                  .end{rank.host},
                  .correlation = ++rank.correlation,
                  .thread = rank.thread,
                  .name = builder.string(name),
                  .frame = number(stack),
                  .signature = rank.signature()});
    return *this;
  }

  Job& launch(const std::string& name, const Stack& stack, uint64_t ns = 100 * kUs) {
    call("cudaLaunchKernel", stack);
    rank.kernel(name, {rank.ready_at(), rank.ready_at() + ns});
    return *this;
  }

  // As the agent samples: 25 ms after a change, on average.
  Job& stay(const Stack& stack, uint64_t ns) {
    rank.add(HostSample{.time{rank.host + 25 * kMs}, .thread = rank.thread, .frame = number(stack)});
    rank.host += ns;
    return *this;
  }

  // What `describe(site)` says of each kernel's name.
  template <class Describe>
  auto by_kernel(const Describe& describe) const {
    const auto built = builder.build();
    std::map<std::string, std::invoke_result_t<Describe, model::Site>> found;
    for (const analysis::CostRow& row : analysis::summarise(built->model).answers.costs.rows) {
      if (row.all.count != 0)
        found[std::string(built->model.names()[row.cause.name])] =
            describe(built->model.site(row.cause.context));
    }
    return found;
  }
  std::map<std::string, std::string> operators() const {
    return by_kernel([](const model::Site& site) { return site.operation; });
  }

  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  uint32_t last_frame = 1 << 24;
};

// The count and the milliseconds of each line.
std::map<uint32_t, std::pair<uint64_t, uint64_t>> compilations_of(const analysis::Answers& answers) {
  std::map<uint32_t, std::pair<uint64_t, uint64_t>> lines;
  for (const auto& line : answers.compilations.value_or(analysis::Compilations()).lines)
    lines[line.site.place.line.value_or(0)] = {line.count, (line.ns + kMs / 2) / kMs};
  return lines;
}

TEST(Compilations, AreCountedFromSamplesAndAreAFindingOfTheirOwn) {
  for (const int period : {5, 10, 30}) {
    Job job;
    job.rank.steps(60, [&](int step) {
      job.launch("randn", {own(10)});
      if (step % period == 1) {
        job.stay({own(10), dynamo()}, 300 * kMs).call("cudaMalloc", {own(10), dynamo()});
        // Tracing runs the user's code, and a torn sample has lost its outer frames.
        job.stay({own(10), dynamo(), own(3)}, 100 * kMs)
            .stay({installed("sympy/core.py", "eval")}, 100 * kMs);
        job.stay({own(10), dynamo()}, 100 * kMs);
      }
      job.launch("triton_poi_fused_add_0", {own(10), own(7)});
    });
    const analysis::Answers answers = job.builder.answers();
    const auto count = static_cast<uint64_t>(60 / period);
    EXPECT_THAT(compilations_of(answers), ElementsAre(Pair(10, Pair(count, 600 * count))));
    EXPECT_EQ(answers.breakdown[TimeCategory::kHostBusy], 0);
    ASSERT_FALSE(answers.findings.empty());
    EXPECT_EQ(answers.findings[0].kind, analysis::Finding::Kind::kCompilation);
    EXPECT_EQ(answers.findings[0].evidence, model::Evidence::kInferred);
    EXPECT_EQ(answers.findings[0].name, "torch.compile");
    EXPECT_EQ(answers.findings[0].sites[0].first.place.line, 10);
  }
}

TEST(Compilations, LeaveALoaderBesideThemItsOwnTime) {
  Job job;
  job.launch("first", {own(5)}).stay({own(8)}, 400 * kMs).stay({own(10), dynamo()}, 700 * kMs);
  job.stay({own(11), dynamo()}, 200 * kMs).stay({own(12)}, 300 * kMs).launch("last", {own(13)});
  const analysis::Answers answers = job.builder.answers();
  EXPECT_THAT(compilations_of(answers), ElementsAre(Pair(10, Pair(1, 700)), Pair(11, Pair(1, 200))));
  EXPECT_EQ((answers.breakdown[TimeCategory::kHostBusy] + kMs / 2) / kMs, 700);
}

TEST(Compilations, OfXlaComeFromRangesWithTheTracingBeforeThem) {
  Job job;
  job.launch("first", {own(5)});
  // Tracing that ends in the cache is no compilation.
  job.stay({own(6), tracing()}, 80 * kMs).launch("cached", {own(6)});
  job.stay({own(10), tracing(), own(3)}, 200 * kMs);
  job.rank.range("XlaCompile:#module=jit_step#", [&] {
    job.rank.thread = 2;
    job.rank.range("XlaCompile:#module=candidate#", [&] { job.launch("candidate", {}); });
    job.rank.sleep(500 * kMs).thread = 1;
  });
  job.launch("fusion", {own(10)});
  for (int again = 0; again < 3; ++again)
    job.rank.range("XlaCompile:#module=jit_add#", [&] { job.rank.sleep(10 * kMs); }),
        job.launch("add", {own(11)});
  const analysis::Answers answers = job.builder.answers();
  EXPECT_THAT(compilations_of(answers), ElementsAre(Pair(10, Pair(1, 700)), Pair(11, Pair(3, 30))));
  EXPECT_EQ(answers.compilations.value().evidence(), model::Evidence::kRecorded);
  EXPECT_EQ(answers.compilations.value().autotuning.count, 1);
  EXPECT_EQ(job.operators()["candidate"], "(autotuning)");
}

TEST(Compilations, TakeInTheTuningOfTheirKernels) {
  Job job;
  const Stack tuning{
      own(10), own(7),
      installed("torch/_inductor/runtime/triton_heuristics.py", "CachingAutotuner.autotune_to_one_config")};
  job.launch("first", {own(5)}).stay({own(10), dynamo()}, 500 * kMs).call("cudaMalloc", {own(10), own(7)});
  for (int each = 0; each < 20; ++each) job.launch("trial", tuning).rank.sleep(5 * kMs);
  const analysis::Answers answers = job.launch("chosen", {own(10), own(7)}).builder.answers();
  EXPECT_THAT(compilations_of(answers), ElementsAre(Pair(10, Pair(1, 600))));
  EXPECT_EQ(answers.compilations.value().autotuning.ns, 2 * kMs);
}

TEST(Compilations, InTheBackgroundAreNotWhatTheGpuWaitsFor) {
  Job job;
  job.launch("first", {own(5)}).rank.thread = 2;
  job.stay({own(30), dynamo()}, 30 * kMs).rank.thread = 1;
  for (int each = 0; each < 50; ++each) job.launch("work", {own(5)}).rank.sleep(10 * kMs);
  job.rank.thread = 2;
  const analysis::Answers answers = job.call("cudaMalloc", {own(31)}).builder.answers();
  EXPECT_EQ(answers.compilations.value().count, 1);
  EXPECT_EQ(answers.breakdown[TimeCategory::kCompilation], 0);
}

TEST(GeneratedKernels, AreTheirOwnOperatorsUnlessARealOneIsAround) {
  Job job;
  const auto inside = [&](const std::string& operation, const std::string& kernel) {
    job.rank.op(operation, "", "", [&] { job.launch(kernel, {own(10)}); });
  };
  inside("CompiledFunction", "triton_poi_fused_add_0");
  inside("Torch-Compiled Region: 0/1", "in_region");
  inside("MyLossBackward", "in_node");
  inside("aten::mm", "gemm");
  inside("mine::rotate", "rotate_kernel");
  job.launch("by_hand", {own(11), installed("triton/runtime/jit.py", "JITFunction.run")})
      .launch("plain", {own(12)});
  EXPECT_THAT(job.operators(),
              UnorderedElementsAre(Pair("triton_poi_fused_add_0", "triton_poi_fused_add_0"),
                                   Pair("in_region", "in_region"), Pair("in_node", "in_node"),
                                   Pair("gemm", "aten::mm"), Pair("rotate_kernel", "mine::rotate"),
                                   Pair("by_hand", "by_hand"), Pair("plain", "")));
}

TEST(GeneratedKernels, HaveTheUsersLineWhereverTheCacheIs) {
  const std::string name = "c" + std::string(51, 'q') + ".py";
  for (const std::string& file :
       {"/tmp/torchinductor_me/qq/x.py" + std::string(), "/home/me/cache/qq/" + name, "qq/" + name}) {
    Job job;
    job.launch("triton_poi_fused_0", {own(10), {file, "call", 200}});
    EXPECT_EQ(job.builder.answers().lines.at(0).site.place.line, 10) << file;
  }
  EXPECT_FALSE(model::is_generated_file("/home/me/cnn.py"));
}

TEST(GeneratedKernels, NameWhatTheyFuse) {
  const auto fused = [](std::string_view kernel) {
    std::string names;
    for (const std::string& name : model::fused_operators(kernel))
      names += name.substr(name.rfind(':') + 1) + " ";
    return names;
  };
  EXPECT_EQ(fused("triton_red_fused__softmax_amax_gelu_mul_sub_0"), "_softmax amax gelu mul sub ");
  EXPECT_EQ(fused("triton_per_fused_gelu_gelu_backward_native_layer_norm_native_layer_norm_backward_12"),
            "gelu gelu_backward native_layer_norm native_layer_norm_backward ");
  EXPECT_EQ(fused("triton_poi_fused__to_copy__unsafe_view_add_masked_fill_slice_scatter_t_3"),
            "_to_copy _unsafe_view add masked_fill slice_scatter t ");
  EXPECT_EQ(fused("triton_poi_fused__native_batch_norm_legit_no_training_max_pool2d_with_indices_relu_1"),
            "_native_batch_norm_legit_no_training max_pool2d_with_indices relu ");
  EXPECT_EQ(fused("triton_tem_fused_exp2_mm_2"), "exp2 mm ");
  for (const char* other :
       {"triton_poi_fused_7", "triton_", "triton_poi_fused_", "triton_softmax_2", "add_kernel"})
    EXPECT_EQ(fused(other), "") << other;
}

TEST(Xla, NamesHaveAPhaseAndScopes) {
  const auto parsed = [](std::string_view name) {
    const model::XlaName parts = model::parse_xla_name(name);
    std::string text(key_of(parts.phase));
    for (const std::string_view scope : parts.scopes) text.append(" ") += scope;
    return text;
  };
  EXPECT_EQ(parsed("jit(step)/jvp(Net)/Block_0/up/dot_general"), "forward Net Block_0 up");
  EXPECT_EQ(parsed("jit(step)/jit(main)/transpose(jvp(vmap(Net)))/attn/bqd,bkd->bqk/dot_general"),
            "backward Net attn");
  EXPECT_EQ(parsed("jit(advance)/transpose(jvp())/while/body/eval_jaxpr/cell/transpose"), "backward cell");
  EXPECT_EQ(parsed("jit(f)/transpose(jvp(Net))/jvp(Net)/checkpoint/rematted_computation/up/add"),
            "backward Net up");
  EXPECT_EQ(parsed("jit(init)/Net/up/jit(_threefry_fold_in)/Dense.__call__/add"), "other Net up");
  EXPECT_EQ(parsed("jit(transpose)/transpose"), "other");
  for (const char* odd : {"", "args[0]", "))(/(", "jvp(", "///"}) EXPECT_EQ(parsed(odd), "other") << odd;
}

TEST(Xla, RangesGiveOperatorsModulesAndPhases) {
  Job job;
  const auto operation = [&](const std::string& title, const std::string& kernel,
                             const Stack& stack = {own(10)}) {
    job.rank.range("Thunk:#" + title + ",unique_hlo_op_id=7#", [&] { job.launch(kernel, stack); });
  };
  job.rank.range("XlaModule:#prefix=jit(step),hlo_module=jit_step,program_id=3#", [&] {
    operation("name=jvp(Net)/up/dot_general,hlo_op=custom-call.4", "sgemm");
    operation("name=transpose(jvp(Net))/up,hlo_op=loop_add_fusion.12", "loop_add_fusion_12");
    operation("name=,hlo_op=gemm_fusion_dot.1", "mixed",
              {own(10), own(3), {"", "jit(step)/transpose(jvp(Net))/down/dot_general"}});
    operation("name=,hlo_op=fusion", "adam",
              {own(10), installed("optax/_src/transform.py", "update_fn"), {"", "jit(step)/mul"}});
    operation("hlo_op=command_buffer_1", "loop_add_fusion_3");
  });
  const auto describe = [](const model::Site& site) {
    return site.operation + "|" + site.module + "|" + std::string(key_of(site.phase));
  };
  EXPECT_THAT(job.by_kernel(describe),
              UnorderedElementsAre(Pair("sgemm", "custom-call (dot_general)|Net.up|forward"),
                                   Pair("loop_add_fusion_12", "loop_add_fusion|Net.up|backward"),
                                   Pair("mixed", "gemm_fusion_dot|Net.down|backward"),
                                   Pair("adam", "fusion||optimizer"),
                                   Pair("loop_add_fusion_3", "loop_add_fusion||other")));
}

TEST(Xla, AStepIsARunOfTheJittedFunctionsWhateverLoopsTheyHave) {
  const auto steps_of =
      [](int count, const std::function<void(int, const std::function<void(std::string, int)>&)>& body) {
        Job job;
        const auto run = [&](const std::string& function, int rounds) {
          job.rank.range("XlaModule:#hlo_module=jit_" + function + ",program_id=1#", [&] {
            for (int round = 0; round < rounds; ++round)
              job.launch("product", {own(10)}).launch("sum", {own(10)});
          });
        };
        for (int step = 0; step < count; ++step) body(step, run);
        return job.builder.build()->model.steps(1);
      };
  EXPECT_EQ(steps_of(25, [](int, const auto& run) { run("advance", 12); }).spans.size(), 25);
  const auto parts = [](int, const auto& run) { run("batch", 1), run("gradients", 9), run("apply", 2); };
  EXPECT_EQ(steps_of(7, parts).spans.size(), 7);
  const auto accumulate = [](int step, const auto& run) {
    run("gradients", 9);
    if (step % 4 == 3) run("apply", 2);
  };
  EXPECT_NE(steps_of(24, accumulate).name, "jit_gradients");
}

TEST(LibraryLines, PartTheTimeOfALineThatHasMostOfIt) {
  for (const uint64_t elsewhere_ms : {1U, 20U}) {
    Job job;
    const auto in_model = [](uint32_t line) {
      return Stack{own(28), installed("transformers/trainer.py", "train"),
                   installed("torch/nn/modules/module.py", "_call_impl"),
                   installed("transformers/modeling_llama.py", "forward", line),
                   installed("torch/nn/modules/linear.py", "forward")};
    };
    job.launch("a", in_model(100), 6 * kMs)
        .launch("b", in_model(200), 3 * kMs)
        .launch("c", in_model(100), kMs);
    job.launch(
        "d",
        {own(28), installed("torch/nn/modules/conv.py", "forward", 7), installed("torch/_ops.py", "call")},
        2 * kMs);
    job.launch("e", {own(28), installed("transformers/trainer.py", "train"), own(15)}, elsewhere_ms * kMs);
    std::vector<std::pair<uint32_t, uint64_t>> lines;
    const analysis::Answers answers = job.builder.answers();
    for (const analysis::LineCost& line : answers.lines.at(0).library_lines)
      lines.emplace_back(*line.site.place.line, line.work.ns / kMs);
    if (elsewhere_ms == 1) {
      EXPECT_THAT(lines, ElementsAre(Pair(100, 7), Pair(200, 3), Pair(7, 2)));
    } else {
      EXPECT_THAT(lines, ElementsAre());
    }
  }
}

TEST(LibraryLines, SayWhereInALibraryAFindingIs) {
  Job job;
  job.rank.steps(20, [&](int /*step*/) {
    job.launch("work", {own(28)}, kMs);
    job.call("cudaStreamSynchronize", {own(28), installed("transformers/trainer.py", "log", 77)}, kMs);
    job.rank.sleep(800 * kUs);
  });
  const analysis::Finding finding = job.builder.answers().findings.at(0);
  EXPECT_EQ(finding.sites.at(0).first.place.line, 28);
  EXPECT_EQ(finding.library_lines.at(0).first.line, 77);
}

}  // namespace
}  // namespace gputap::test::compiled_code
