// A budget may cost time, never an answer.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "model/activity_scan.h"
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

// Rank 0 is recorded, and rank 1 imported.
TraceBuilder random_training(unsigned seed) {
  std::mt19937 random(seed);
  TraceBuilder builder;
  TraceBuilder::Rank& recorded = builder.rank(0);
  TraceBuilder::Rank& imported = builder.rank(1);
  const auto import = [&](const std::string& name, Maybe64 sequence) {
    const Time begin{imported.host++};
    imported.launch("kernel", (1 + random() % 30) * kUs, 0)
        .add(Operator{.begin = begin,
                      .end{++imported.host},
                      .sequence = sequence,
                      .thread = 1,
                      .name = builder.string(name)});
  };
  std::vector<TraceBuilder::Rank::Forward> forwards;
  const auto pass = [&] {
    recorded.module("Net", "Net", [&] {
      for (int layer = 0; layer < 20; ++layer) {
        recorded.module(fmt::format("layers.{}", layer), "Linear", [&] {
          recorded.op("aten::mm", fmt::format("[[{},8],[8,8]]", 1 + random() % 3), R"(["float","float"])",
                      [&] { forwards.push_back(recorded.launch("gemm", (1 + random() % 30) * kUs).here()); });
        });
      }
    });
  };
  for (uint64_t step = 0; step < 30; ++step) {
    forwards.clear();
    pass();
    for (uint64_t layer = 0; layer < 20; ++layer) import(fmt::format("aten::op{}", layer), 20 * step + layer);
    for (uint64_t layer = 20; layer-- != 0;) {
      recorded.backward("MmBackward0", forwards[layer], [&] { recorded.launch("gradient", 9 * kUs); });
      import("autograd::engine::evaluate_function: MmBackward0", 20 * step + layer);
    }
    for (TraceBuilder::Rank* rank : {&recorded, &imported})
      rank->range("Optimizer.step#SGD.step", [&] { rank->launch("update", kUs, 0); });
    if (random() % 5 == 0) recorded.at(40, [&] { recorded.no_grad(pass); });
  }
  return builder;
}

TEST(Budget, AFrameworksFactsAreEqualToo) {
  for (unsigned seed = 1; seed <= 2; ++seed) {
    const TraceBuilder builder = random_training(seed);
    const auto facts = [&](const Layout& layout) {
      const auto built = builder.build(layout);
      std::string text = report::report_json(analysis::summarise(built->model));
      model::scan_activities(built->model, {}, [&](std::span<const model::Activity> batch) {
        for (const model::Activity& each : batch) {
          const model::Site site = built->model.site(each.context);
          text += fmt::format("{} {} {} {} {}\n", key_of(site.phase), site.module, site.forward_operation,
                              each.signature, each.step);
        }
      });
      return text;
    };
    const std::string unbounded = facts({.budget_bytes = SIZE_MAX / 8});
    for (const char* fact : {"evaluation layers.19 ", "backward layers.3 aten::mm", "backward  aten::op7"})
      ASSERT_THAT(unbounded, testing::HasSubstr(fact));
    EXPECT_EQ(facts({0, 400, seed}), unbounded) << seed;
  }
}

}  // namespace
}  // namespace gputap::test
