// A budget may cost time, never an answer.
#include <gmock/gmock.h>

#include "report/report.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

void add_random_event(TraceBuilder& builder, TraceBuilder::Rank& rank, std::mt19937& random) {
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const uint32_t line = 1 + below(6);
  const uint32_t queue = below(3);
  const uint32_t choice = below(16);
  if (choice == 0) {
    rank.sync(line);
  } else if (choice == 1) {
    rank.sleep(below(3000) * kUs + 2, below(2) * line);
  } else if (choice == 2) {
    rank.call("cudaMalloc", line, below(300) * kUs);
    rank.add(Allocation{.time{rank.host},
                        .correlation = rank.correlation,
                        .address = 1 + below(9),
                        .bytes = below(1000),
                        .agent = 0});
  } else if (choice == 3) {
    const uint64_t begin = rank.call("cudaMemcpyAsync", line).ready_at(queue);
    rank.add(Copy{.begin{begin},
                  .end{rank.busy_until[queue] = begin + below(400) * kUs},
                  .correlation = rank.correlation,
                  .bytes = 64,
                  .queue = queue});
  } else if (choice == 4) {
    rank.call("cudaEventRecord")
        .add(EventRecord{.time{rank.host}, .correlation = rank.correlation, .queue = below(3)});
    rank.call("cudaStreamWaitEvent")
        .add(StreamWait{.time{rank.host},
                        .correlation = rank.correlation,
                        .awaited = rank.correlation - 1,
                        .queue = queue});
    rank.busy_until[queue] = rank.idle_at() + below(500) * kUs;
  } else {
    const uint64_t begin = rank.host;
    rank.range("layer" + std::to_string(below(4)),
               [&] { rank.launch("kernel" + std::to_string(below(9)), (1 + below(90)) * kUs, line, queue); });
    rank.add(Operator{.begin{begin},
                      .end{rank.host},
                      .thread = 1,
                      .name = builder.string("aten::op" + std::to_string(below(5)))});
  }
}

// Three ranks, one of them late, with a warm-up and a pause.
TraceBuilder random_job(unsigned seed) {
  std::mt19937 random(seed);
  TraceBuilder builder;
  for (int step = 0; step < 20; ++step) {
    for (uint32_t number = 0; number < 3; ++number) {
      TraceBuilder::Rank& rank = builder.rank(number);
      rank.range("step", [&] {
        rank.sync().sleep(step == 0 || step == 13 ? 90 * kMs : 0, 7);
        for (int event = 0; event < 30; ++event) add_random_event(builder, rank, random);
        rank.launch("tail", number == seed % 3 ? 15 * kMs : kMs);
      });
    }
    builder.all_reduce({0, 1, 2}, kMs, seed % 2);
  }
  return builder;
}

TEST(Budget, AllAnswersAreEqualWithACacheOfOneChunkAndInAnyOrderOfRows) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    const TraceBuilder builder = random_job(seed);
    const trace::Selection selection = seed == 5   ? trace::Selection{.from_ns = 150 * kMs}
                                       : seed == 6 ? trace::Selection{.range = "step"}
                                                   : trace::Selection();
    const analysis::Summary unbounded =
        builder.summary({.budget_bytes = SIZE_MAX / 8, .selection = selection});
    ASSERT_TRUE(unbounded.answers.steps && (unbounded.answers.straggler || selection.range) &&
                unbounded.answers.findings.size() > 2)
        << seed;
    EXPECT_EQ(report::report_json(builder.summary({0, 200, 0, selection})), report::report_json(unbounded))
        << seed;
    EXPECT_EQ(report::report_json(builder.summary({0, 400, seed, selection})), report::report_json(unbounded))
        << seed;
  }
}

}  // namespace
}  // namespace gputap::test
