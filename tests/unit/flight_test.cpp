#include <gmock/gmock.h>

#include <random>

#include "record/flight_handover.h"
#include "unit/memory_file.h"

namespace gputap::test {
namespace {

// Threads take their ids in blocks, and each kernel runs and is written long after its call.
TEST(FlightRecorder, HandsOverEveryKernelWithItsCallAndNoneWithout) {
  constexpr uint64_t kCalls = 20'000;
  constexpr uint64_t kQueued = 1'500;
  const MemoryFile earlier;
  store::TraceWriter trace(earlier.open());
  record::Handover handover{.event_bytes = 40'000, .cut{{}, record::CallSet(1024)}};
  std::vector<uint64_t> ids(kCalls);
  std::mt19937 random(1);
  std::array<uint64_t, 2> next{1, 50'000};
  for (uint64_t index = 0; index < kCalls + kQueued; ++index) {
    const Time time{1000 * index + 1 + random() % 500};
    if (index < kCalls) {
      const Call call{time, {time.value + 10}, ids[index] = next[random() % 2]++, 1};
      trace.add(call);
      handover.cut.earlier_calls.add(call);
    }
    if (index >= kQueued)
      trace.add(
          Dispatch{.begin = time, .end{time.value + 5}, .correlation = ids[index - kQueued], .process = 1});
    if (index % 200 == 0) trace.flush();
  }
  trace.flush();

  const MemoryFile later;
  store::TraceWriter successor(later.open());
  store::TraceFile source = earlier.open_trace();
  record::hand_over(source, successor, handover);
  successor.flush();

  std::vector<uint64_t> expected;
  for (const Call& call : read_all<Call>(source)) {
    if (call.end.value >= handover.cut.time.value) expected.push_back(call.correlation);
  }
  ASSERT_THAT(expected.size(), testing::AllOf(testing::Gt(100), testing::Lt(kCalls / 2)));
  store::TraceFile kept = later.open_trace();
  const auto ids_of = [](const auto& records) {
    std::vector<uint64_t> found;
    found.reserve(records.size());
    for (const auto& record : records) found.push_back(record.correlation);
    return found;
  };
  EXPECT_EQ(ids_of(read_all<Call>(kept)), expected);
  EXPECT_EQ(ids_of(read_all<Dispatch>(kept)), expected);
}

}  // namespace
}  // namespace gputap::test
