#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using analysis::TimeCategory;

TEST(DeviceTime, AKernelThatStartsEarlyCountsFromTheEndOfTheOneBeforeIt) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  const uint64_t end = rank.launch("producer", kMs).ready_at();
  rank.call("cudaLaunchKernelExC").kernel("dependent", {rank.host, end + 10 * kUs});
  rank.launch("beside", 2 * kMs, 10, 1);
  const analysis::Summary summary = builder.summary();
  std::map<std::string, uint64_t> totals;
  for (const analysis::Group& group : summary.kernels) totals[group.name] = group.durations.total();
  EXPECT_EQ(totals, (std::map<std::string, uint64_t>{
                        {"producer", kMs}, {"dependent", 10 * kUs}, {"beside", 2 * kMs}}));
}

TEST(DeviceTime, PageMigrationIsNoCompute) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  const uint64_t begin = rank.launch("touch", 10 * kMs).host;
  for (uint64_t at = begin + kMs; at < begin + 9 * kMs; at += 200 * kUs) {
    rank.add(Copy{.begin{at},
                  .end{at + 100 * kUs},
                  .direction = Direction::kHostToDevice,
                  .migration = Migration::kPageFault});
  }
  const analysis::Answers answers = builder.answers();
  EXPECT_EQ(answers.breakdown[TimeCategory::kCopies], 7900 * kUs);
  EXPECT_EQ(answers.breakdown[TimeCategory::kCompute], 2100 * kUs);
  EXPECT_EQ(answers.findings.at(0).kind, analysis::Finding::Kind::kPageMigration);
}

TEST(DeviceTime, ARecordedCollectiveCommunicatesWhateverItsName) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().launch("matmul_shmem", 3 * kMs).launch("exchange_tokens", kMs);
  rank.add(Collective{.time{rank.host}, .correlation = rank.correlation});
  const analysis::Answers answers = builder.answers();
  EXPECT_EQ(answers.breakdown[TimeCategory::kCommunication], kMs);
  EXPECT_EQ(answers.findings.at(0).evidence, model::Evidence::kRecorded);
}

// Queue 1 waits for an event of queue 0, which something unrecorded holds up. Queue 2 is launched on first.
TraceBuilder two_streams_and_a_wait(bool has_later_work_begun) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().launch("producer", kMs, 1).call("cudaEventRecord");
  const uint64_t record = rank.correlation;
  rank.add(EventRecord{.time{rank.host}, .correlation = record}).call("cudaStreamWaitEvent");
  rank.add(StreamWait{.time{rank.host}, .correlation = rank.correlation, .awaited = record, .queue = 1});
  if (has_later_work_begun) rank.launch("later", kUs, 2);
  const uint64_t idle = rank.idle_at();
  rank.call("cudaLaunchKernel", 3).kernel("unrelated", {idle + kMs, idle + 2 * kMs}, 2);
  rank.call("cudaLaunchKernel", 4).kernel("consumer", {idle + 5 * kMs, idle + 6 * kMs}, 1);
  return builder;
}

TEST(DeviceTime, AStreamWaitIsChargedToTheStreamThatWaitedAndNamesItsCause) {
  const analysis::Answers answers = two_streams_and_a_wait(false).answers();
  EXPECT_EQ(answers.breakdown[TimeCategory::kStreamWait], 3 * kMs);
  EXPECT_EQ(answers.breakdown[TimeCategory::kQueue], kMs);
  EXPECT_EQ(answers.findings.at(0).name, "producer");
  EXPECT_EQ(*answers.findings.at(0).sites.at(0).first.place.line, 4);
}

TEST(DeviceTime, AnEventThatHadCompletedHoldsNothingUp) {
  EXPECT_EQ(two_streams_and_a_wait(true).answers().breakdown[TimeCategory::kStreamWait], 0);
}

TEST(DeviceTime, InterleavedGraphsKeepTheirCalls) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().call("cudaGraphLaunch", 1).call("cudaGraphLaunch", 2);
  for (uint64_t node = 0; node < 1000; ++node) {
    rank.correlation = 1 + node % 2;
    rank.kernel("node", {rank.host + node * kUs, rank.host + (node + 1) * kUs}, node % 2);
  }
  const analysis::Answers answers = builder.summary({.budget_bytes = 0, .block_rows = 50}).answers;
  ASSERT_EQ(answers.lines.size(), 2);
  EXPECT_EQ(std::pair(answers.lines[0].work.count, answers.lines[1].work.count), std::pair(500UL, 500UL));
}

}  // namespace
}  // namespace gputap::test
