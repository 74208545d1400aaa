#include "export/layout.h"

#include <gtest/gtest.h>

#include <vector>

#include "store/trace_writer.h"
#include "unit/memory_file.h"

namespace gputap::formats {
namespace {

constexpr uint32_t kThread = 7;
constexpr uint64_t kOperator = 5;

// Counts the kernels that have all that their calls can give them.
class ArrowCounter final : public Viewer {
 public:
  void add_track(const Track& /*track*/) override {}

  void add(const Placed& placed) override {
    if (const auto* call = std::get_if<Call>(&placed.event)) {
      for (uint64_t index = 0; index < placed.flow.index; ++index) {
        const uint64_t id = Flow{placed.flow.first, index}.id();
        calls_.resize(std::max<size_t>(calls_.size(), id + 1));
        calls_[id] = call->correlation;
        ++started;
      }
    } else if (const auto* kernel = std::get_if<Dispatch>(&placed.event)) {
      const bool has_arrow =
          placed.flow.first != 0 && std::exchange(calls_.at(placed.flow.id()), 0) == kernel->correlation;
      whole += has_arrow && kernel->thread == kThread && placed.operation == kOperator ? 1 : 0;
    }
  }

  uint64_t started = 0;
  uint64_t whole = 0;

 private:
  // By the id of an arrow that has not ended.
  std::vector<uint64_t> calls_;
};

// All the calls come before any kernel, inside an operator that lies in `depth` ranges.
void expect_all_arrows(uint64_t calls, uint64_t kernels_of_each, size_t budget_bytes, uint64_t depth = 0) {
  const test::MemoryFile memory;
  store::TraceWriter writer(memory.open());
  for (uint64_t level = 0; level < depth; ++level)
    writer.add(Range{.begin{1}, .end{10 + calls}, .process = 1, .thread = kThread});
  writer.add(Operator{.begin{2}, .end{9 + calls}, .id = kOperator, .process = 1, .thread = kThread});
  for (uint64_t call = 1; call <= calls; ++call)
    writer.add(Call{.begin{2 + call}, .end{3 + call}, .correlation = call, .process = 1, .thread = kThread});
  const uint64_t kernels = calls * kernels_of_each;
  for (uint64_t id = 0; id < kernels; ++id) {
    const Time time{20 + calls + id};
    writer.add(Dispatch{.begin = time, .end = time, .id = id, .correlation = 1 + id % calls, .process = 1});
  }
  writer.finish({});
  const store::TraceFile file = memory.open_trace();
  const trace::Trace trace({&file, 1}, {}, budget_bytes);
  EventStream events(trace);
  Staging staging({"/dev/null"}, false);
  Export job{events, staging};
  ArrowCounter arrows;
  lay_out(job, arrows);
  EXPECT_EQ(arrows.started, kernels);
  EXPECT_EQ(arrows.whole, kernels);
}

TEST(Layout, AKernelMayRunLongAfterItsCall) { expect_all_arrows(150'000, 1, trace::kDefaultBudgetBytes); }

TEST(Layout, AGraphMayHaveAnyNumberOfKernels) {
  expect_all_arrows(1, (1 << 20) + 5, trace::kDefaultBudgetBytes);
}

TEST(Layout, ASmallBudgetLosesNoArrow) { expect_all_arrows(9000, 3, 0); }

TEST(Layout, AnOperatorMayLieDeeperThanAViewerShows) {
  expect_all_arrows(3, 2, trace::kDefaultBudgetBytes, 300);
}

}  // namespace
}  // namespace gputap::formats
