// Where it can be, a prediction is held against a second job, which is built with the remedy.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/kernel_traits.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using analysis::Finding;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kSgemm = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8";
constexpr const char* kTf32Gemm = "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32";
constexpr const char* kNarrowGemm = "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_TNT";
constexpr const char* kPointwise = "void at::native::vectorized_elementwise_kernel<8, Add<c10::BFloat16> >";
constexpr const char* kSoftmax = "void softmax_warp_forward<c10::BFloat16, c10::BFloat16, float, 10>";

class AdvisedJob {
 public:
  using enum Finding::Kind;

  explicit AdvisedJob(const std::string& device = "NVIDIA H200", uint32_t units = 132) {
    rank.add(
        Device{.name = builder.string(device), .identity = builder.string("GPU-1"), .compute_units = units});
  }

  void op(const std::string& name, const std::string& shapes, const std::string& type,
          const std::string& kernel, uint64_t ns) {
    rank.op("aten::" + name, shapes, fmt::format(R"(["{0}","{0}"])", type), [&] { rank.launch(kernel, ns); });
  }

  void product(const std::string& type, const std::string& kernel, uint64_t ns, int columns = 8192) {
    op("mm", fmt::format("[[8192,8192],[8192,{}]]", columns), type, kernel, ns);
  }

  void grid(uint64_t blocks, uint64_t ns, uint32_t queue = 0) {
    const uint64_t begin = rank.call("cudaLaunchKernel", 10).ready_at(queue);
    rank.add(Dispatch{.begin{begin},
                      .end{rank.busy_until[queue] = begin + ns},
                      .id = rank.correlation,
                      .correlation = rank.correlation,
                      .grid_x = blocks * 256,
                      .grid_y = 1,
                      .grid_z = 1,
                      .workgroup_x = 256,
                      .workgroup_y = 1,
                      .workgroup_z = 1,
                      .queue = queue,
                      .name = builder.string("relax")});
  }

  AdvisedJob& steps(const std::function<void(AdvisedJob&)>& body) {
    rank.steps(12, [&](int /*step*/) { body(*this); });
    return *this;
  }

  std::vector<Finding> findings() const { return builder.answers().findings; }
  double step_ns() const { return static_cast<double>(builder.answers().steps->steady.mean()); }

  std::vector<Finding::Kind> kinds() const {
    std::vector<Finding::Kind> all;
    for (const Finding& finding : findings()) all.push_back(finding.kind);
    return all;
  }

  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
};

Finding::Gain first_gain(const AdvisedJob& job) {
  return job.findings().at(0).gain.value_or(Finding::Gain());
}

double predicted_ms(const AdvisedJob& job) {
  const Finding::Gain gain = first_gain(job);
  EXPECT_TRUE(gain.low_ns <= gain.ns && gain.ns <= gain.high_ns && gain.high_ns <= gain.of_ns);
  return static_cast<double>(gain.of_ns - gain.ns) / kMs;
}

// An H200 takes 22 ms for this product in float32, 3.5 in TF32 and 1.6 in bfloat16.
TEST(Advice, Float32ProductsAreTimedAtTheRateOfTf32) {
  AdvisedJob job;
  job.steps([](auto& each) { each.product("float", kSgemm, 22 * kMs); });
  const Finding first = job.findings().at(0);
  EXPECT_EQ(std::tuple(first.kind, first.remedy, first.evidence),
            std::tuple(AdvisedJob::kSlowPrecision, Finding::Remedy::kTf32, model::Evidence::kRecorded));
  EXPECT_NEAR(predicted_ms(job), 3.5, 0.1);
  EXPECT_EQ(first.example.value_or(Finding::Example()).time.ns() % (22 * kMs), 0);
  EXPECT_THAT(AdvisedJob().steps([](auto& each) { each.product("float", kTf32Gemm, 3500 * kUs); }).kinds(),
              ElementsAre(AdvisedJob::kNoMixedPrecision));
  EXPECT_THAT(
      AdvisedJob().steps([](auto& each) { each.product("c10::BFloat16", kNarrowGemm, 1600 * kUs); }).kinds(),
      IsEmpty());
}

TEST(Advice, WithoutOperatorsItIsInferredFromTheName) {
  AdvisedJob job;
  job.steps([](auto& each) { each.rank.launch(kSgemm, 22 * kMs); });
  const Finding first = job.findings().at(0);
  EXPECT_EQ(std::tuple(first.kind, first.evidence, first.rests_on_names),
            std::tuple(AdvisedJob::kSlowPrecision, model::Evidence::kInferred, true));
  EXPECT_GT(first_gain(job).high_ns - first_gain(job).low_ns, 3 * kMs);
}

TEST(Advice, EstimatedTimesMakeItInferredButNotFromNames) {
  AdvisedJob job;
  job.steps([](auto& each) { each.product("float", kSgemm, 22 * kMs); });
  job.rank.add(Dispatch{.begin{kSecond},
                        .end{kSecond + kUs},
                        .name = job.builder.string("late"),
                        .timing = Timing::kEstimated});
  const Finding first = job.findings().at(0);
  EXPECT_EQ(std::tuple(first.kind, first.evidence, first.rests_on_names),
            std::tuple(AdvisedJob::kSlowPrecision, model::Evidence::kInferred, false));
}

TEST(Advice, ADeviceWithoutTf32IsAdvisedFloat16AndAnUnknownOneNothing) {
  const auto step = [](AdvisedJob& each) { each.product("float", "volta_sgemm_128x64_nn", 80 * kMs); };
  const Finding first = AdvisedJob("Tesla V100-SXM2-16GB", 80).steps(step).findings().at(0);
  EXPECT_EQ(std::tuple(first.kind, first.remedy),
            std::tuple(AdvisedJob::kSlowPrecision, Finding::Remedy::kFloat16));
  EXPECT_THAT(AdvisedJob("Other", 80).steps(step).kinds(), IsEmpty());
}

TEST(Advice, FasterKernelsGainOnlyUntilTheHostIsTheLimit) {
  for (const uint64_t host_ms : {10U, 30U}) {
    const auto step = [&](AdvisedJob& each) {
      each.product("float", kSgemm, 22 * kMs);
      each.rank.sleep(host_ms * kMs, 5);
    };
    AdvisedJob job;
    job.steps(step);
    EXPECT_THAT(job.kinds(), ElementsAre(host_ms == 10 ? AdvisedJob::kSlowPrecision : AdvisedJob::kHostBusy));
    EXPECT_NEAR(predicted_ms(job), host_ms == 10 ? 10 : 22, 0.2);
  }
}

TEST(Advice, AWaitGainsWhatTheJobWithoutItShowsAndAPauseIsNoPartOfIt) {
  const auto run = [](AdvisedJob& job, bool waits) {
    job.rank.steps(20, [&](int step) {
      for (int each = 0; each < 10; ++each)
        job.rank.sleep(300 * kUs).launch("own", each == 9 ? 4 * kMs : 20 * kUs);
      if (waits) job.rank.sync().sleep(step == 11 ? 30 * kMs : 0, 7);
    });
  };
  AdvisedJob job;
  AdvisedJob mended;
  run(job, true);
  run(mended, false);
  EXPECT_EQ(job.kinds().at(0), AdvisedJob::kSynchronization);
  EXPECT_NEAR(predicted_ms(job), mended.step_ns() / kMs, 0.2);
  EXPECT_NEAR(static_cast<double>(first_gain(job).of_ns) / kMs, 7.05, 0.1);
}

TEST(Advice, OnlyALoaderInTheStackGetsWorkers) {
  for (const bool is_loader : {true, false}) {
    AdvisedJob job;
    job.steps([&](auto& each) {
      each.rank.in(is_loader ? "torch/utils/data/dataloader.py" : "other/reader.py", "__next__",
                   [&] { each.rank.sleep(20 * kMs, 5); });
      each.rank.launch("own", 5 * kMs);
    });
    const Finding first = job.findings().at(0);
    EXPECT_EQ(std::tuple(first.remedy, first.wanted), is_loader ? std::tuple(Finding::Remedy::kWorkers, 8U)
                                                                : std::tuple(Finding::Remedy::kUsual, 0U));
    EXPECT_NEAR(predicted_ms(job), 5, 0.1);
  }
}

TEST(Advice, GraphsAreNotAdvisedWhereGradientsAccumulate) {
  for (const int passes : {1, 2}) {
    AdvisedJob job;
    job.steps([&](AdvisedJob& each) {
      const auto launch = [&] {
        for (int kernel = 0; kernel < 8; ++kernel) each.rank.sleep(20 * kUs).launch("own", 2 * kUs);
      };
      for (int pass = 0; pass < passes; ++pass) {
        each.rank.module("Net", "Net", launch);
        each.rank.in("torch/_tensor.py", "Tensor.backward", launch);
      }
      each.rank.in("torch/optim/sgd.py", "SGD.step", [&] { each.rank.launch("update", 2 * kUs); });
    });
    EXPECT_EQ(job.findings().at(0).remedy,
              passes == 1 ? Finding::Remedy::kGraph : Finding::Remedy::kFewerPasses);
  }
}

TEST(Advice, AnOddSizeIsNamedWithItsPadding) {
  AdvisedJob job;
  job.steps([](auto& each) {
    each.product("c10::BFloat16", "cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", 8 * kMs, 8191);
  });
  const Finding first = job.findings().at(0);
  EXPECT_EQ(std::tuple(first.kind, first.present, first.wanted),
            std::tuple(AdvisedJob::kMisalignedShapes, 8191, 8192));
  EXPECT_NEAR(predicted_ms(job), 1.6, 0.1);
}

TEST(Advice, ASoftmaxBetweenBatchedProductsIsAttentionAndAClassifiersIsNot) {
  AdvisedJob job;
  job.steps([](auto& each) {
    each.op("bmm", "[[64,2048,64],[64,64,2048]]", "c10::BFloat16", kNarrowGemm, 170 * kUs);
    each.op("_softmax", "[[64,2048,2048]]", "c10::BFloat16", kSoftmax, 580 * kUs);
    each.op("bmm", "[[64,2048,2048],[64,2048,64]]", "c10::BFloat16", kNarrowGemm, 160 * kUs);
  });
  EXPECT_THAT(job.kinds(), ElementsAre(AdvisedJob::kUnfusedAttention));
  EXPECT_NEAR(predicted_ms(job), 0.21, 0.02);
  const auto classify = [](AdvisedJob& each) {
    each.product("c10::BFloat16", kNarrowGemm, 1600 * kUs);
    each.op("_softmax", "[[8192,8192]]", "c10::BFloat16", kSoftmax, 580 * kUs);
    each.product("c10::BFloat16", kNarrowGemm, 1600 * kUs);
  };
  EXPECT_THAT(AdvisedJob().steps(classify).kinds(), IsEmpty());
}

TEST(Advice, AChainBecomesOneKernelAndLoneKernelsStay) {
  for (const int length : {6, 1}) {
    AdvisedJob job;
    job.steps([&](auto& each) {
      each.product("c10::BFloat16", kNarrowGemm, 1600 * kUs);
      for (int link = 0; link < length; ++link)
        each.op("add", "[[16384,16384],[16384,16384]]", "c10::BFloat16", kPointwise, 400 * kUs);
    });
    ASSERT_EQ(job.kinds(), std::vector(length > 1 ? 1 : 0, AdvisedJob::kUnfusedKernels));
    EXPECT_TRUE(length == 1 || std::abs(predicted_ms(job) - 2) < 0.05);
  }
}

TEST(Advice, ConversionsGoWithTheChannelsLast) {
  AdvisedJob job;
  job.steps([](auto& each) {
    each.rank.launch("cudnn::engines_precompiled::nchwToNhwcKernel<__nv_bfloat16>", kMs)
        .launch("sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32", 3 * kMs)
        .launch("cudnn::engines_precompiled::nhwcToNchwKernel<__nv_bfloat16>", kMs);
  });
  EXPECT_THAT(job.kinds(), ElementsAre(AdvisedJob::kLayoutConversion));
  EXPECT_NEAR(predicted_ms(job), 3, 0.01);
}

TEST(Advice, OnlyAnOptimizerWithAFusedFormIsAdvisedIt) {
  const auto kinds_of = [](const std::string& optimizer, const std::string& functor) {
    return AdvisedJob()
        .steps([&](auto& each) {
          each.rank.launch("own", kMs).range("Optimizer.step#" + optimizer + ".step", [&] {
            for (int pass = 0; pass < 6; ++pass)
              each.rank.launch("at::native::multi_tensor_apply_kernel<" + functor + ">", kMs);
          });
        })
        .kinds();
  };
  EXPECT_THAT(kinds_of("AdamW", "Sqrt<float>"), ElementsAre(AdvisedJob::kUnfusedOptimizer));
  EXPECT_THAT(kinds_of("AdamW", "FusedAdamMathFunctor"), IsEmpty());
  EXPECT_THAT(kinds_of("RMSprop", "Sqrt<float>"), IsEmpty());
  EXPECT_THAT(kinds_of("SGD", "plus<float>"), IsEmpty());
}

TEST(Advice, ASmallGridCountsUnlessOtherKernelsRunBesideIt) {
  AdvisedJob job;
  job.steps([](auto& each) { each.grid(33, 4 * kMs); });
  EXPECT_THAT(job.kinds(), ElementsAre(AdvisedJob::kSmallGrids));
  EXPECT_NEAR(predicted_ms(job), 1, 0.01);
  EXPECT_THAT(AdvisedJob().steps([](auto& each) { each.grid(132, 4 * kMs); }).kinds(), IsEmpty());
  const auto side_by_side = [](AdvisedJob& each) {
    for (const uint32_t queue : {0U, 1U}) each.grid(33, 4 * kMs, queue);
  };
  EXPECT_THAT(AdvisedJob().steps(side_by_side).kinds(), IsEmpty());
}

TEST(Advice, ALowClockCountsOnlyWhereTheGpuSaysThatItIsThrottled) {
  for (const double throttled : {1, 0}) {
    AdvisedJob job;
    job.steps([](auto& each) { each.product("c10::BFloat16", kNarrowGemm, 2 * kMs); });
    const auto sample = [&](const std::string& field, trace::Interval time, double value) {
      job.builder.add(Telemetry{.begin{time.begin},
                                .end{time.end},
                                .value = value,
                                .gpu = 0,
                                .name = job.builder.string(field),
                                .identity = job.builder.string("GPU-1")});
    };
    sample("clock", {kSecond / 2, kSecond}, 2e9);
    sample("clock", {kSecond, 2 * kSecond}, 1.5e9);
    sample("throttled", {kSecond, 2 * kSecond}, throttled);
    ASSERT_EQ(job.kinds(), std::vector(throttled != 0 ? 1 : 0, AdvisedJob::kThrottling));
    EXPECT_TRUE(throttled == 0 || std::abs(predicted_ms(job) - 1.5) < 0.01);
  }
}

TEST(Advice, TheProgramIsWhatLaunchesItsWork) {
  const auto program_in = [](const std::string& file, const std::string& function) {
    AdvisedJob job;
    job.rank.in(file, function, [&] { job.rank.launch(file.starts_with("jax") ? "own" : kPointwise, kMs); });
    const model::Program program = job.builder.answers().program;
    return std::pair(program.library, program.trainer);
  };
  using model::Library;
  using model::Trainer;
  EXPECT_EQ(program_in("transformers/trainer.py", "train"),
            std::pair(Library::kPyTorch, Trainer::kHuggingFace));
  EXPECT_EQ(program_in("transformers/trainer.py", "<module>"), std::pair(Library::kPyTorch, Trainer::kNone));
  EXPECT_EQ(program_in("lightning/pytorch/loops/fit_loop.py", "run"),
            std::pair(Library::kPyTorch, Trainer::kLightning));
  EXPECT_EQ(program_in("jax/_src/pjit.py", "cache_miss").first, Library::kJax);
  EXPECT_EQ(program_in("jaxon/own.py", "run").first, Library::kNone);
}

TEST(KernelTraits, NamesGiveTheRoleAndThePrecision) {
  using enum model::KernelRole;
  using model::Precision;
  const auto of = [](const char* name) {
    const model::KernelTraits traits = model::traits_of_kernel(name);
    return std::pair(traits.role, traits.precision);
  };
  EXPECT_EQ(of("ampere_sgemm_128x64_tn"), std::pair(kProduct, Precision::kFloat32));
  EXPECT_EQ(of("Kernel2<cutlass_80_simt_sgemm_128x256_8x4_nt_align1>"),
            std::pair(kProduct, Precision::kFloat32));
  EXPECT_EQ(of("Kernel2<cutlass_80_tensorop_s1688gemm_256x128_16x3_nt_align4>"),
            std::pair(kProduct, Precision::kTf32));
  EXPECT_EQ(of("volta_fp16_sgemm_fp16_128x64_nn"), std::pair(kProduct, Precision::kBfloat16));
  EXPECT_EQ(of("Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT32x32x256"),
            std::pair(kProduct, Precision::kBfloat16));
  EXPECT_EQ(of("Cijk_Ailk_Bljk_SB_MT128x128x16_MI16x16x4x1"), std::pair(kProduct, Precision::kFloat32));
  EXPECT_EQ(of("cutlass_80_tensorop_d884gemm_64x32_16x4_nn_align1").second, model::Precision::kOther);
  EXPECT_EQ(of("implicit_convolve_sgemm<__nv_bfloat16, __nv_bfloat16>"),
            std::pair(kConvolution, Precision::kBfloat16));
  for (const char* own : {"my_layer_norm", "thread_pool_kernel", "my_gemm", "gemv2T_kernel_val<float>"})
    EXPECT_EQ(of(own).first, model::KernelRole::kOther) << own;
}

}  // namespace
}  // namespace gputap::test
