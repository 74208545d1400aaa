#include <gmock/gmock.h>

#include "unit/memory_fixture.h"

namespace gputap::test {
namespace {

using Outcome = analysis::OutOfMemory::Outcome;

void exit_with(TraceBuilder::Rank& rank, uint32_t status) {
  rank.add(ProcessEnd{.end{rank.host + kMs}, .exit_code = status});
}

TEST(OutOfMemory, ItComesFirstWithWhatFilledTheDevice) {
  for (const uint64_t reserved : {1000U, 1199U, 1200U}) {
    TraceBuilder builder;
    Tensors tensors{.rank = builder.rank(), .reserved = reserved};
    tensors.free(tensors.make(5, 950));
    builder.rank().steps(
        9, [&](int) { tensors.make(11, 100), builder.rank().launch("gemm", kUs).sleep(kMs, 12); });
    fail_call(builder, "cudaMalloc", 2, 13);
    tensors.refuse(13, 300);
    tensors.make(14, 1);
    exit_with(builder.rank(), 1);
    const analysis::Answers answers = builder.answers();
    ASSERT_GT(answers.findings.size(), 1);
    EXPECT_EQ(answers.findings[0].kind, analysis::Finding::Kind::kOutOfMemory);
    EXPECT_EQ(*answers.findings[0].sites.at(0).first.place.line, 11);
    const analysis::OutOfMemory& failure = answers.memory.failures.at(0);
    EXPECT_EQ(std::tuple(failure.outcome, failure.bytes, *failure.request_bytes, *failure.site.place.line,
                         failure.call),
              std::tuple(Outcome::kFatal, 900, 300, 13, ""));
    EXPECT_EQ(failure.is_fragmented(), reserved == 1200);
  }
}

TEST(OutOfMemory, AProgramThatGoesOnOrEndsWellHasSurvived) {
  for (const auto& [later_tensors, status] : {std::pair(0, 0U), std::pair(50, 1U)}) {
    TraceBuilder builder;
    Tensors tensors{builder.rank()};
    tensors.refuse(1, 800);
    tensors.refuse(1, 400);
    for (int made = 0; made < later_tensors; ++made) tensors.make(2, 1);
    exit_with(builder.rank(), status);
    const analysis::OutOfMemory failure = builder.answers().memory.failures.at(0);
    EXPECT_EQ(std::tuple(failure.outcome, failure.count, *failure.request_bytes),
              std::tuple(Outcome::kSurvived, 2, 400));
  }
}

TEST(OutOfMemory, TheDriversRefusalCountsUnlessAnAllocatorGotAroundIt) {
  using Outcomes = std::vector<Outcome>;
  const auto after_refusal = [](const auto& go_on) {
    TraceBuilder builder;
    TraceBuilder::Rank& rank = builder.rank();
    change_memory(rank, 1, 0xa0, 700);
    fail_call(builder, "cudaMalloc", 2, 2);
    rank.add(Allocation{.time{rank.host},
                        .correlation = rank.correlation,
                        .bytes = 1000,
                        .agent = 0,
                        .action = MemoryAction::kFail});
    go_on(rank);
    exit_with(rank, 1);
    Outcomes outcomes;
    for (const analysis::OutOfMemory& each : builder.answers().memory.failures) {
      EXPECT_EQ(std::tuple(each.call, each.bytes, each.count, *each.site.place.line),
                std::tuple("cudaMalloc", 700, 1, 2));
      outcomes.push_back(each.outcome);
    }
    return outcomes;
  };
  EXPECT_EQ(after_refusal([](auto& rank) { change_memory(rank, 3, 0xa0, -700); }), Outcomes{Outcome::kFatal});
  EXPECT_EQ(after_refusal([](auto& rank) { change_memory(rank, 3, 0xb0, 100); }),
            Outcomes{Outcome::kSurvived});
  EXPECT_EQ(after_refusal([](auto& rank) { change_memory(rank, 3, 0xb0, 900); }), Outcomes{});
  EXPECT_EQ(after_refusal([](auto& rank) { Tensors{rank}.make(3, 10); }), Outcomes{});
}

TEST(OutOfMemory, AFailedCallAloneTellsUnlessItIsForTheHost) {
  for (const std::string name : {"hipMalloc", "cudaHostAlloc", "cudaGetLastError"}) {
    TraceBuilder builder;
    fail_call(builder, name, 2, 1);
    EXPECT_EQ(builder.answers().memory.failures.size(), name == "hipMalloc" ? 1 : 0);
  }
}

class DeviceFaults : public testing::Test {
 protected:
  // Without a queue, it is as in a trace of the first release.
  void open(const std::string& name, uint32_t line, Maybe32 queue = 0, Start start = {}) {
    rank_.call("cudaLaunchKernel", line);
    rank_.add(Launch{.time{rank_.host},
                     .correlation = rank_.correlation,
                     .name = builder_.string(name),
                     .frame = rank_.stack(line),
                     .start = start});
    if (queue) rank_.add(AbortedKernel{.correlation = rank_.correlation, .queue = *queue, .state = state_});
  }

  void wait(WaitScope scope, Maybe32 queue = {}, uint64_t awaited = 0) {
    rank_.call("cudaStreamSynchronize");
    rank_.add(Synchronization{.time{rank_.host},
                              .correlation = rank_.correlation,
                              .awaited = awaited,
                              .agent = 0,
                              .queue = queue,
                              .scope = scope});
  }

  void assert_in(const std::string& place) {
    rank_.add(Fault{
        .time{rank_.host},
        .message = builder_.string(place + ": block: [0,0,0], thread: [1,0,0] Assertion `a: b` failed."),
        .kind = FaultKind::kAssertion});
  }

  // Their lines.
  std::vector<uint32_t> candidates() {
    fail_call(builder_, "cudaStreamSynchronize", 700, 99);
    const analysis::Summary summary = builder_.summary();
    EXPECT_EQ(summary.answers.findings.at(0).kind, analysis::Finding::Kind::kDeviceFault);
    evidence_ = summary.answers.findings[0].evidence;
    std::vector<uint32_t> lines;
    for (const auto& each : summary.answers.faults.at(0).candidates) lines.push_back(*each.site.place.line);
    return lines;
  }

  TraceBuilder builder_;
  TraceBuilder::Rank& rank_ = builder_.rank();
  KernelState state_{};
  model::Evidence evidence_{};
};

TEST_F(DeviceFaults, AWaitThatSucceededClearsWhatItWaitedFor) {
  open("a", 1, 7);
  wait(WaitScope::kDevice);
  open("b", 2, 7);
  open("c", 3, 8);
  open("d", 4, 9);
  const uint64_t event = rank_.call("cudaEventRecord").correlation;
  rank_.add(EventRecord{.time{rank_.host}, .correlation = event, .queue = 9});
  open("e", 5, 9);
  wait(WaitScope::kQueue, 8);
  wait(WaitScope::kEvent, {}, event);
  open("b", 2, 7);
  EXPECT_THAT(candidates(), testing::ElementsAre(2, 5));
  EXPECT_EQ(evidence_, model::Evidence::kInferred);
}

TEST_F(DeviceFaults, WithoutQueuesAWaitCountsOnlyWhereThereIsOne) {
  rank_.launch("done", kUs, 9, 1);
  open("a", 1, {});
  rank_.call("cudaStreamSynchronize");
  open("b", 2, {});
  EXPECT_THAT(candidates(), testing::ElementsAre(2));
  EXPECT_EQ(evidence_, model::Evidence::kInferred);
  rank_.kernel("done", {kSecond, kSecond + 1}, 2);
  EXPECT_THAT(candidates(), testing::ElementsAre(1, 2));
}

TEST_F(DeviceFaults, WithExactTimesOnlyEachQueuesFirstHadBegun) {
  state_ = KernelState::kUnfinished;
  open("a", 1);
  open("b", 2);
  open("c", 3, 0, Start::kEarly);
  EXPECT_THAT(candidates(), testing::ElementsAre(1));
  EXPECT_EQ(evidence_, model::Evidence::kRecorded);
  open("d", 4, 1);
  open("e", 5, 1, Start::kEarly);
  EXPECT_THAT(candidates(), testing::ElementsAre(1, 4, 5));
}

class Assertions : public DeviceFaults,
                   public testing::WithParamInterface<std::pair<const char*, std::vector<uint32_t>>> {};

TEST_P(Assertions, TheTextNamesTheKernel) {
  open("void at::gather_rows<float>(float*)", 1);
  open("void at::gather<16, long>(char*)", 2);
  open("_scatter_gather_elementwise_kernel", 3);
  open("triton_poi_fused_0", 4);
  assert_in(GetParam().first);
  EXPECT_EQ(candidates(), GetParam().second);
}

INSTANTIATE_TEST_SUITE_P(Places, Assertions,
                         testing::ValuesIn(std::vector<Assertions::ParamType>{
                             {"/a/Utils.cu:16: gather", {2}},
                             {"a.cu:1: void at::gather_rows(T *) [with T = float]", {1}},
                             {"/a/ScatterGatherKernel.cu:144: operator()", {3}},
                             {"/tmp/c7.py:30: unknown", {4}},
                             {"Other.cu:3: int helper(int)", {1, 2, 3, 4}},
                             {"", {1, 2, 3, 4}}}));

}  // namespace
}  // namespace gputap::test
