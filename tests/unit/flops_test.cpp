// FLOPs, peaks, and the tables of operators, modules and phases.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "model/flop_formulas.h"
#include "model/peaks.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using model::Precision;

constexpr const char* kSquares = "[[4096,4096],[4096,4096]]";
constexpr const char* kFloats = R"(["float","float"])";
constexpr const char* kBfloats = R"(["c10::BFloat16","c10::BFloat16"])";
constexpr double kSquareFlops = 2.0 * 4096 * 4096 * 4096;

double flops_of_call(const std::string& name, const std::string& shapes, const std::string& arguments = "") {
  return model::cost_of_call("aten::" + name, {0, shapes, "", arguments}).flops;
}

// Its device is the latest that the trace describes.
TraceBuilder::Rank& rank_on(TraceBuilder& job, const std::string& name, Maybe32 units, uint32_t number = 0) {
  return job.rank(number).add(Device{.index = number, .name = job.string(name), .compute_units = units});
}

double teraflops_of(const std::string& name, Maybe32 units, Precision precision,
                    const std::string& architecture = "?", Maybe32 clock_mhz = {}) {
  TraceBuilder job;
  job.add(Process{.process = 1})
      .add(Device{.process = 1,
                  .name = job.string(name),
                  .architecture = job.string(architecture),
                  .compute_units = units,
                  .clock_mhz = clock_mhz});
  return model::peaks_of(job.build()->trace, {1, Backend::kNone, 0})[precision] / 1e12;
}

analysis::OperatorCost operator_named(const analysis::Framework& framework, const std::string& name) {
  const auto found =
      std::ranges::find(framework.operators, name, [](const auto& each) { return each.host.name; });
  return found != framework.operators.end() ? *found : analysis::OperatorCost();
}

// The system tests hold the CPU's operators against FlopCounterMode. These are the GPUs' own.
TEST(Flops, InnerOperatorsCountAsTheOuterOnes) {
  const double strided = 2.0 * 8 * 112 * 56 * (64 * 3 * 7 * 7);
  const std::string images = "[8,3,224,224],[64,3,7,7]";
  EXPECT_EQ(flops_of_call("cudnn_convolution", "[" + images + ",[],[],[],[]]",
                          R"(["","","[3, 3]","[2, 4]","[1, 1]","1"])"),
            strided);
  EXPECT_EQ(flops_of_call("miopen_convolution", "[" + images + ",[],[],[],[],[]]",
                          R"(["","","","[3, 3]","[2, 4]","[1, 1]","1"])"),
            strided);
  EXPECT_EQ(flops_of_call("_conv_depthwise2d", "[[2,8,10,10],[8,1,3,3],[],[],[],[],[]]",
                          R"(["","","[3, 3]","","[2, 2]","[1, 1]","[1, 1]"])"),
            2 * 2 * 5 * 5 * 72);
  EXPECT_EQ(flops_of_call("cudnn_convolution_transpose", "[[2,4,7,9],[4,6,3,3],[],[],[],[],[]]",
                          R"(["","","[0, 0]","[1, 1]","[2, 2]","[1, 1]","1"])"),
            2 * 2 * 7 * 9 * 216);
  EXPECT_EQ(flops_of_call(
                "convolution_backward", "[[2,8,5,5],[2,8,10,10],[8,1,3,3],[],[],[],[],[],[],[],[]]",
                R"(["","","","[8]","[2, 2]","[1, 1]","[1, 1]","False","[0, 0]","8","[True, True, True]"])"),
            2 * (2 * 2 * 5 * 5 * 72));

  // Eight heads of queries share two of keys, and the values are narrower.
  const double scores = 2.0 * 3 * 8 * 100 * 200;
  const std::string by_head = "[3,8,100,64],[3,2,200,64],[3,2,200,32]";
  const std::string by_token = "[3,100,8,64],[3,200,2,64],[3,200,2,32]";
  EXPECT_EQ(flops_of_call("_scaled_dot_product_cudnn_attention", "[" + by_head + "]"), scores * (64 + 32));
  EXPECT_EQ(flops_of_call("_flash_attention_forward", "[" + by_token + "]"), scores * (64 + 32));
  EXPECT_EQ(flops_of_call("_efficient_attention_backward", "[[3,100,8,32]," + by_token + "]"),
            scores * (3 * 64 + 2 * 32));

  EXPECT_EQ(flops_of_call("_scaled_mm", "[[16,32],[32,64],[],[]]"), 2 * 16 * 32 * 64);
  EXPECT_EQ(flops_of_call("_grouped_mm", "[[16,32],[4,32,64],[4]]"), 2 * 16 * 32 * 64);
  EXPECT_EQ(flops_of_call("_grouped_mm", "[[4,16,32],[4,32,64]]"), 4 * 2 * 16 * 32 * 64);
  EXPECT_EQ(model::cost_of_call("aten::mm", {0, "[[2,3],[3,5]]", kBfloats}).bytes, 2 * (6 + 15 + 10));
}

TEST(Flops, NoneWhereTheInputsDoNotTell) {
  EXPECT_EQ(flops_of_call("cudnn_convolution", "[[8,3,9,9],[4,3,3,3],[],[],[]]"), 0);
  EXPECT_EQ(flops_of_call("_efficient_attention_forward", "[[1,90,8,64],[1,90,8,64],[1,90,8,64],[],[4],[4]]"),
            0);
  const std::string huge = "[18446744073709551615,18446744073709551615]";
  const std::string both_huge = "[" + huge + "," + huge + "]";
  for (const std::string& shapes :
       {std::string(), std::string("[[2,3]"), std::string("[[2,-3],[3,4]]"), std::string(R"({"a":1})"),
        std::string("[[0,0,0,0],[0,0,0,0],[0,0,0,0]]"), std::string(100'000, '['), both_huge}) {
    for (const char* name : {"mm", "convolution", "convolution_backward", "_flash_attention_forward"})
      EXPECT_EQ(flops_of_call(name, shapes), 0) << name;
  }
}

TEST(Peaks, FollowTheProductAndItsPart) {
  EXPECT_NEAR(teraflops_of("NVIDIA H200", 132, Precision::kBfloat16), 989, 1);
  EXPECT_NEAR(teraflops_of("NVIDIA H100 PCIe", 114, Precision::kFloat16), 756, 1);
  EXPECT_NEAR(teraflops_of("NVIDIA H100 NVL", 132, Precision::kBfloat16), 835, 1);
  EXPECT_NEAR(teraflops_of("NVIDIA GB200", 152, Precision::kBfloat16), 2500, 1);
  EXPECT_NEAR(teraflops_of("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 14, Precision::kTf32), 156.0 * 14 / 108, 0.1);
  EXPECT_NEAR(teraflops_of("NVIDIA L40S", 142, Precision::kBfloat16), 362, 1);
  EXPECT_NEAR(teraflops_of("AMD Instinct MI250X/MI250", 104, Precision::kFloat16), 362.1 / 2, 0.1);
  EXPECT_NEAR(teraflops_of("AMD Radeon Graphics", 38, Precision::kFloat8, "gfx942"), 2614.9 / 8, 0.1);
  EXPECT_NEAR(teraflops_of("NVIDIA GeForce RTX 4080", 76, Precision::kBfloat16, "sm_89", 2505), 97.5, 0.1);
  EXPECT_EQ(teraflops_of("NVIDIA GeForce RTX 4090 Laptop GPU", 76, Precision::kBfloat16), 0);
  EXPECT_EQ(teraflops_of("NVIDIA A100-SXM4-40GB MIG 1g.5gb", {}, Precision::kBfloat16), 0);
  EXPECT_EQ(teraflops_of("Tesla T4", 40, Precision::kBfloat16), 0);
  EXPECT_EQ(teraflops_of("NVIDIA RTX A1000", 18, Precision::kFloat32), 0);
}

TEST(OperatorCosts, ACallCountsOnceWithItsInnerType) {
  TraceBuilder job;
  TraceBuilder::Rank& rank = rank_on(job, "NVIDIA H200", 132);
  rank.steps(4, [&](int /*step*/) {
    rank.op("aten::mm", kSquares, kFloats, [&] {
      rank.op("aten::copy_", kSquares, kFloats, [&] { rank.launch("cast", 50 * kUs); });
      rank.op("aten::mm", kSquares, kBfloats,
              [&] { rank.launch("gemm", 150 * kUs).launch("reduce", 50 * kUs); });
    });
    rank.sync();
  });
  const analysis::Framework framework = job.answers().framework;
  const analysis::OperatorCost product = operator_named(framework, "aten::mm");
  EXPECT_EQ(product.own.ns, 200 * kUs * 4);
  EXPECT_EQ(product.forward_ns, 250 * kUs * 4);
  ASSERT_EQ(product.shapes.size(), 1);
  EXPECT_EQ(product.shapes[0].dtype, "bfloat16");
  EXPECT_EQ(product.shapes[0].count, 4);
  EXPECT_EQ(product.work.flops, 4 * kSquareFlops);
  EXPECT_NEAR(product.work.share_of_peak().value_or(0), kSquareFlops / 200e-6 / 989.4e12, 1e-6);
  const analysis::Utilization used = framework.utilization.value_or(analysis::Utilization());
  EXPECT_EQ(used.flops, kSquareFlops);
  EXPECT_NEAR(used.share_of_peak().value_or(0), kSquareFlops / 255e-6 / 989.4e12, 1e-3);
}

TEST(OperatorCosts, FloatsHaveThePeakOfTheKernelThatRan) {
  const auto peak_for = [](const std::string& device, const std::string& kernel, uint64_t ns) {
    TraceBuilder job;
    TraceBuilder::Rank& rank = rank_on(job, device, 108);
    rank.op("aten::mm", kSquares, kFloats, [&] { rank.launch(kernel, ns); });
    const analysis::FlopCount work = operator_named(job.answers().framework, "aten::mm").work;
    return work.per_second().value_or(0) / work.share_of_peak().value_or(-1) / 1e12;
  };
  EXPECT_NEAR(peak_for("NVIDIA A100", "ampere_sgemm_128x64_nn", 8 * kMs), 19.5, 0.1);
  EXPECT_NEAR(peak_for("NVIDIA A100", "cutlass_80_tensorop_s1688gemm_128x128_nn", 8 * kMs), 156, 0.1);
  EXPECT_NEAR(peak_for("NVIDIA A100", "a_new_name", 2 * kMs), 156, 0.1);
  EXPECT_LT(peak_for("A GPU of the future", "sgemm", 8 * kMs), 0);
}

TEST(ModuleCosts, HoldTheirChildrenAndTheirBackwardWorkAndFold) {
  TraceBuilder job;
  for (uint32_t number = 0; number < 2; ++number) {
    TraceBuilder::Rank& rank = rank_on(job, "NVIDIA H200", 132, number);
    const auto multiply = [&](uint64_t ns) {
      rank.op("aten::mm", kSquares, kBfloats, [&] { rank.launch("gemm", ns); });
    };
    std::vector<TraceBuilder::Rank::Forward> marks;
    rank.module("Net", "Net", [&] {
      for (const auto& [path, type] :
           {std::pair("layers.0", "Linear"), {"layers.1", "Norm"}, {"layers.2", "Linear"}}) {
        rank.module(path, type, [&] {
          rank.op("aten::linear", kSquares, kBfloats, [&] {
            marks.push_back(rank.here());
            multiply(kMs);
          });
        });
      }
    });
    rank.backward("MmBackward0", marks[2], [&] { multiply(3 * kMs); });
  }
  const analysis::Framework framework = job.answers().framework;
  EXPECT_EQ(operator_named(framework, "aten::linear").backward_ns, 6 * kMs);
  EXPECT_EQ(operator_named(framework, "aten::mm").calls, 8);
  std::string rows;
  for (const analysis::ModuleCost& each : folded(framework.modules)) {
    rows += each.path + " x" + std::to_string(each.count) + " " + std::to_string(each.forward_ns / kMs) +
            "+" + std::to_string(each.backward_ns / kMs) + " " +
            std::to_string(std::lround(each.flops / kSquareFlops)) + "; ";
  }
  EXPECT_EQ(rows, "Net x1 6+6 8; layers.* x2 4+6 6; layers.1 x1 2+0 2; ");
  const std::vector<analysis::ModuleCost> sequence = analysis::folded(std::vector<analysis::ModuleCost>{
      {"Seq", "Sequential", {}, 1, 2}, {"0.1", "Linear", 0, 1, 1}, {"0.3", "Linear", 0, 1, 1}});
  EXPECT_EQ(sequence.back().path, "Seq.0.*");
  EXPECT_EQ(analysis::folded_path("Bert_0.layer1.12.fc2"), "Bert_*.layer1.*.fc2");
}

}  // namespace
}  // namespace gputap::test
