#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "base/whole_file.h"
#include "timeline/event_tracks.h"
#include "timeline/index.h"
#include "timeline/search.h"
#include "unit/trace_builder.h"

namespace gputap::test::timelines {

using timeline::Index;
using timeline::RowReader;
using timeline::Slice;

// One row, with spacings and durations of every size.
class OneRow {
 public:
  explicit OneRow(size_t count) {
    TraceBuilder builder;
    builder.add(Call{.begin{kStart}, .end{kStart + 100 * kSecond}, .process = 1});
    built_ = builder.build();
    timeline::IndexWriter writer(built_->trace, file.get());
    for (const char* name : {"common", "usual", "rare"}) writer.add({timeline::LabelKind::kKernel, name});
    timeline::TrackSet tracks(writer);
    for (uint64_t time = 0; slices.size() < count; time = slices.back().end) {
      const uint64_t scale = uint64_t{1} << (slices.size() / 3000 % 4 * 5);
      const uint64_t begin = time + 1 + random() % scale;
      const uint64_t ns = random() % (random() % 500 == 0 ? 900 * scale : scale);
      slices.push_back(
          {begin, begin + ns, random() % 20'000 == 0 ? 3 : static_cast<uint32_t>(1 + random() % 2)});
      tracks[{1, timeline::TrackKind::kStream}].add({kStart + begin, kStart + begin + ns},
                                                    slices.back().label);
    }
    tracks.finish();
    writer.finish();
  }

  uint64_t any_time() { return slices[random() % slices.size()].begin + random() % 3 - 1; }

  std::mt19937_64 random{1};
  UniqueFd file = temporary_file();
  std::vector<Slice> slices;

 private:
  static constexpr uint64_t kStart = kSecond;
  std::unique_ptr<BuiltTrace> built_;
};

void expect_sums_of(const timeline::Run& run, std::span<const Slice> slices, uint64_t column_ns) {
  uint64_t busy_ns = 0;
  std::map<uint32_t, uint64_t> longest;
  for (const Slice& slice : slices) {
    busy_ns += slice.ns();
    longest[slice.label] = std::max(longest[slice.label], slice.ns());
  }
  EXPECT_EQ(std::pair(run.begin, run.busy_ns), std::pair(slices[0].begin, busy_ns));
  EXPECT_EQ(slices.back().begin / column_ns, run.begin / column_ns);
  EXPECT_GE(run.end, slices.back().end);
  EXPECT_EQ(longest.at(run.label), std::ranges::max(slices, {}, &Slice::ns).ns());
}

TEST(Timeline, RunsSumUpTheirSlicesAtEveryLevelOfThePyramid) {
  OneRow row(120'000);
  const Index index(row.file.duplicate());
  ASSERT_GT(index.rows()[0].pages.count, timeline::format::kFanOut * timeline::format::kFanOut);
  for (uint64_t level = 0; level <= 34; level += 2) {
    const uint64_t begin = level > 28 ? 0 : row.any_time();
    const trace::Interval time{begin, begin + (uint64_t{200} << level)};
    std::vector<timeline::Run> runs;
    RowReader(index, index.rows()[0]).draw(time, uint64_t{1} << level, runs);
    EXPECT_LE(runs.size(), 2 * 201);
    auto next = std::ranges::lower_bound(row.slices, time.begin, {}, &Slice::begin);
    for (const timeline::Run& run : runs) {
      expect_sums_of(run, {next, run.count}, uint64_t{1} << level);
      next += static_cast<ptrdiff_t>(run.count);
    }
    EXPECT_EQ(next, std::ranges::lower_bound(row.slices, time.end, {}, &Slice::begin));
  }
}

TEST(Timeline, SearchFindsTheNearestRareSliceInBothDirections) {
  OneRow row(80'000);
  const Index index(row.file.duplicate());
  const timeline::Search search(index, "RA*e");
  std::vector<uint64_t> rare;
  for (const Slice& slice : row.slices) {
    if (slice.label == 3) rare.push_back(slice.begin);
  }
  ASSERT_GT(rare.size(), 1);
  EXPECT_EQ(search.counts(), (std::vector<uint64_t>{0, 0, 0, rare.size(), 0, 0}));
  const auto begin_of_hit = [](const std::optional<timeline::Hit>& hit) {
    return hit ? hit->slice.begin : 0;
  };
  for (size_t turn = 0; turn < 12; ++turn) {
    const uint64_t time = turn < rare.size() ? rare[turn] : row.any_time();
    const auto after = std::ranges::lower_bound(rare, time);
    EXPECT_EQ(begin_of_hit(search.next(time, 0, false)), after != rare.end() ? *after : 0);
    EXPECT_EQ(begin_of_hit(search.next(time, 0, true)), after != rare.begin() ? after[-1] : 0);
  }
}

TEST(Timeline, ADamagedIndexIsRefusedOrReadWithinItsBounds) {
  OneRow row(3000);
  const std::string whole = read_at(row.file.get(), 0, size_t{1} << 20);
  size_t refused = 0;
  for (int turn = 0; turn < 300; ++turn) {
    std::string damaged = whole;
    char& byte = damaged[damaged.size() - 1 - row.random() % (turn % 2 == 0 ? 2000 : damaged.size())];
    byte = static_cast<char>(byte ^ (1 << turn % 8));
    ASSERT_TRUE(write_at(row.file.get(), 0, damaged));
    try {
      const Index index(row.file.duplicate());
      std::vector<timeline::Run> runs;
      RowReader reader(index, index.rows()[0]);
      reader.draw({reader.before(row.any_time()).value_or(Slice()).begin, kSecond}, uint64_t{1} << turn % 20,
                  runs);
      EXPECT_LE(runs.size(), 2 * row.slices.size());
      timeline::Search(index, "usual").next(row.any_time(), 0, false);
    } catch (const std::exception&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Timeline, ThreadsWriteOneIndexWithEveryEvent) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  for (int turn = 0; turn < 3000; ++turn) rank.launch("k" + std::to_string(turn % 50), 3 * kUs);
  const auto built = builder.build({.block_rows = 256});
  UniqueFd file = temporary_file();
  timeline::IndexWriter writer(built->trace, file.get());
  double done = 0;
  write_event_tracks(writer, [&](double share) { done = share; });
  writer.finish();
  const Index index(std::move(file));
  ASSERT_EQ(index.rows().size(), 2);
  for (const timeline::format::Row& row : index.rows()) EXPECT_EQ(index.slice_count(row), 3000);
  EXPECT_NEAR(done, 1, 1e-9);
}

}  // namespace gputap::test::timelines
