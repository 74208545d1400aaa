#include <gmock/gmock.h>

#include <future>

#include "trace/join.h"
#include "trace/scan.h"
#include "trace/spool.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

// Two processes, whose correlations repeat each other's. Every seventh kernel has no call.
TraceBuilder two_processes(uint32_t launches) {
  TraceBuilder builder;
  for (uint32_t index = 0; index < launches; ++index) {
    for (const uint32_t number : {0U, 1U}) {
      TraceBuilder::Rank& rank = builder.rank(number);
      rank.launch("kernel", (1 + index % 11) * kUs, 0, index % 3);
      ++rank.correlation;
      if (index % 7 == 0) rank.kernel("stray", {rank.host, rank.host + 1});
    }
  }
  return builder;
}

const std::array kLayouts{Layout(), Layout{.budget_bytes = 0, .block_rows = 100},
                          Layout{.budget_bytes = 0, .block_rows = 300, .shuffle = 1}};

TEST(Scan, GivesEachRowOnceAndInOrder) {
  const TraceBuilder builder = two_processes(1400);
  for (const Layout& layout : kLayouts) {
    std::vector<uint64_t> begins;
    trace::scan<Call, Dispatch>(builder.build(layout)->trace, {},
                                [&](const auto& row) { begins.push_back(row.begin.value); });
    EXPECT_EQ(begins.size(), 2 * (2 * 1400 + 200));
    EXPECT_TRUE(std::ranges::is_sorted(begins));
  }
}

TEST(Scan, ThreadsThatReadAheadChangeNothing) {
  const TraceBuilder builder = two_processes(1400);
  for (const Layout& layout : kLayouts) {
    const auto built = builder.build(layout);
    const auto key_of = [](const Dispatch& row) { return std::pair(row.process, row.begin.value); };
    std::vector<std::pair<uint32_t, uint64_t>> ahead;
    std::vector<std::pair<uint32_t, uint64_t>> plain;
    trace::Cursor cursor(built->trace, std::array{trace::kTableId<Dispatch>}, {});
    cursor.read_ahead();
    while (const std::byte* row = cursor.next())
      trace::visit_row<Dispatch>(cursor.table(), row,
                                 [&](const Dispatch& each) { ahead.push_back(key_of(each)); });
    trace::scan<Dispatch>(built->trace, {}, [&](const Dispatch& each) { plain.push_back(key_of(each)); });
    EXPECT_EQ(ahead.size(), 2 * (1400 + 200));
    EXPECT_EQ(ahead, plain);
  }
}

TEST(Scan, SeeksToWhatTouchesAnInterval) {
  TraceBuilder builder;
  builder.rank().launch("long", 1000 * kUs, 0, 1);
  for (int index = 0; index < 300; ++index) builder.rank().launch("short", kUs);
  for (const Layout& layout : kLayouts) {
    const auto built = builder.build(layout);
    std::vector<std::string_view> names;
    trace::scan<Dispatch>(built->trace, {{kSecond + 502 * kUs, kSecond + 510 * kUs}},
                          [&](const Dispatch& kernel) { names.push_back(built->trace.string(kernel.name)); });
    EXPECT_THAT(names, testing::ElementsAre("long", "short", "short"));
  }
}

// How many kernels have the call of their own process and correlation, and how many none.
std::pair<int, int> join_all(const trace::Trace& trace) {
  trace::Join<Call> calls(trace);
  std::pair<int, int> counts;
  trace::scan<Dispatch>(trace, {}, [&](const Dispatch& kernel) {
    const Call* call = calls.find(trace::call_key(kernel));
    if (call == nullptr) ++counts.second;
    if (call != nullptr && trace::call_key(*call) == trace::call_key(kernel)) ++counts.first;
  });
  return counts;
}

TEST(Join, IsExactOnSeveralThreadsAtOnce) {
  const TraceBuilder builder = two_processes(1400);
  for (const Layout& layout : kLayouts) {
    const auto built = builder.build(layout);
    auto other = std::async(std::launch::async, [&] { return join_all(built->trace); });
    EXPECT_EQ(join_all(built->trace), std::pair(2800, 400));
    EXPECT_EQ(other.get(), std::pair(2800, 400));
  }
}

TEST(Join, GivesTheOutermostOfCallsThatShareACorrelation) {
  TraceBuilder builder;
  builder.rank().add(Call{.begin{20}, .end{30}, .correlation = 7, .name = builder.string("inner")});
  builder.rank().add(Call{.begin{10}, .end{40}, .correlation = 7, .name = builder.string("outer")});
  for (const size_t block_rows : {1UL, 2UL}) {
    const auto built = builder.build({.block_rows = block_rows});
    trace::Join<Call> calls(built->trace);
    EXPECT_EQ(built->trace.string(calls.find({1, Backend::kCuda, 7})->name), "outer");
    EXPECT_EQ(calls.find({1, Backend::kHsa, 7}), nullptr);
  }
}

TEST(Summary, ItsThreadsShareTheCacheOfASlice) {
  const analysis::Summary summary = two_processes(2100).summary({0, 500, 0, {.from_ns = 1}});
  ASSERT_EQ(summary.kernels.size(), 2);
  EXPECT_EQ(std::pair(summary.kernels[0].count(), summary.calls.at(0).count()), std::pair(4200UL, 4200UL));
}

TEST(Slice, ARangeKeepsTheWorkOfItsCallsWheneverThatRan) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  rank.launch("before", 10 * kMs).range("wanted", [&] { rank.launch("inside", kMs); }).launch("after", kMs);
  const analysis::Summary summary = builder.summary({.block_rows = 1, .selection{.range = "wanted"}});
  ASSERT_EQ(summary.kernels.size(), 1);
  EXPECT_EQ(summary.kernels[0].name, "inside");
}

TEST(Spool, ReadsAndSearchesWhatWentToDisk) {
  trace::SpoolSpace space{.bytes_left = 5000};
  trace::Spool<uint64_t> spool(space);
  for (uint64_t value = 0; value < 3000; ++value) spool.push_back(2 * value);
  trace::Spool<uint64_t>::Reader reader(spool);
  for (const uint64_t index : {2999UL, 0UL, 1UL, 255UL, 256UL, 257UL, 1500UL, 1024UL}) {
    EXPECT_EQ(reader[index], 2 * index);
    EXPECT_EQ(reader.partition_point([&](uint64_t value) { return value < 2 * index; }), index);
  }
  EXPECT_EQ(reader.partition_point([](uint64_t /*value*/) { return true; }), 3000);
}

}  // namespace
}  // namespace gputap::test
