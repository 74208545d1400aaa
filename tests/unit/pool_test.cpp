#include <sys/mman.h>

#include <thread>

#include "unit/pool_fixture.h"

namespace gputap::test {
namespace {

TEST_F(PoolTest, ThreadsLoseNothingAndKeepTheirOrderAsThePoolGoesRound) {
  constexpr uint64_t kThreads = 4;
  constexpr uint64_t kCalls = 220'000;
  static_assert(kThreads * kCalls * sizeof(Call) > sizeof(wire::Pool));
  std::atomic<uint64_t> running{kThreads};
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (uint64_t number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      inject::ChunkWriter chunks(source);
      inject::ThreadStrings texts;
      const std::string name = "thread " + std::to_string(number);
      for (uint64_t call = 0; call < kCalls; ++call) {
        EXPECT_TRUE(chunks.put(Call{.correlation = call, .name = texts.intern(name.c_str(), chunks)}));
      }
      chunks.close();
      --running;
    });
  }
  while (running != 0) drain();
  store::TraceFile file = finish();
  std::map<std::string_view, uint64_t> next;
  for (const Call& call : read_all<Call>(file)) ASSERT_EQ(call.correlation, next[file.text(call.name)]++);
  EXPECT_THAT(next,
              testing::AllOf(testing::SizeIs(kThreads), testing::Each(testing::Pair(testing::_, kCalls))));
}

TEST_F(PoolTest, AFullPoolRefusesAfterOneWaitAndServesAgainOnceDrained) {
  inject::ChunkWriter chunks(source);
  inject::ThreadStrings texts;
  uint64_t written = 0;
  while (chunks.put(Dispatch{.begin{1}})) ++written;
  // Each of these would take a second if it waited again.
  for (int attempt = 0; attempt < 10000; ++attempt) ASSERT_FALSE(texts.intern("late", chunks));
  drain();
  ASSERT_TRUE(chunks.put(Call{.name = texts.intern("late", chunks)}));
  store::TraceFile file = finish();
  EXPECT_EQ(out.totals().kernels, written);
  EXPECT_EQ(file.text(read_all<Call>(file).at(0).name), "late");
}

TEST_F(PoolTest, PreparesChunksJustAheadOfTheirWriters) {
  const auto is_backed = [&](size_t chunk) {
    unsigned char state = 0;
    EXPECT_EQ(mincore(&pool.pool().chunks.at(chunk), 1, &state), 0);
    return (state & 1) != 0;
  };
  for (int chunk = 0; chunk < 10; ++chunk) source.take();
  source.prepare_ahead();
  EXPECT_TRUE(is_backed(10));
  EXPECT_TRUE(is_backed(19));
  EXPECT_FALSE(is_backed(wire::kChunkCount - 1));
  // The application can write anything here.
  pool.pool().taken = UINT64_MAX;
  source.prepare_ahead();
  EXPECT_FALSE(is_backed(wire::kChunkCount - 1));
}

TEST_F(PoolTest, LongStringsCrossChunksAndAreCutAtTheLimit) {
  inject::ChunkWriter chunks(source);
  inject::ThreadStrings texts;
  for (const size_t size : {size_t{0}, size_t{40000}, wire::kMaxTextBytes + 5}) {
    chunks.put(Call{.name = texts.intern(std::string(size, 'x').c_str(), chunks)});
  }
  store::TraceFile file = finish();
  std::vector<size_t> sizes;
  for (const Call& call : read_all<Call>(file)) sizes.push_back(file.text(call.name).size());
  EXPECT_THAT(sizes, testing::ElementsAre(0, 40000, wire::kMaxTextBytes));
}

TEST_F(PoolTest, ACompletionDrainedBeforeItsLaunchStillFindsIt) {
  inject::ChunkWriter collector(source);
  inject::ChunkWriter application(source);
  collector.put(Dispatch{.begin{5}, .end{6}, .correlation = 7});
  drain();
  application.put(Launch{.time{1}, .correlation = 7});
  store::TraceFile file = finish();
  EXPECT_EQ(read_all<Dispatch>(file).at(0).thread, gettid());
  EXPECT_THAT(read_all<Launch>(file), testing::IsEmpty());
}

TEST_F(PoolTest, ALostEndOrStartCostsOneRange) {
  inject::ChunkWriter chunks(source);
  chunks.put(wire::RangePush{.time{1}, .depth = 0});
  chunks.put(wire::RangePush{.time{2}, .depth = 1});  // its pop is lost
  chunks.put(wire::RangePush{.time{4}, .depth = 1});
  chunks.put(wire::RangePop{.time{5}, .depth = 2});  // its push is lost
  chunks.put(wire::RangePop{.time{6}, .depth = 1});
  chunks.put(wire::RangePop{.time{7}, .depth = 0});
  store::TraceFile file = finish();
  std::vector<std::pair<uint64_t, uint64_t>> spans;
  for (const Range& range : read_all<Range>(file)) spans.emplace_back(range.begin.value, range.end.value);
  EXPECT_THAT(spans, testing::ElementsAre(testing::Pair(2, 0), testing::Pair(4, 6), testing::Pair(1, 7)));
}

}  // namespace
}  // namespace gputap::test
