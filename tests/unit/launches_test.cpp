// The recorder's matching of launches, fed as an agent would feed it.

#include <gmock/gmock.h>

#include "record/launch_tracker.h"
#include "unit/memory_file.h"

namespace gputap::test {
namespace {

class LaunchesTest : public testing::Test {
 protected:
  static constexpr uint64_t kFirstGraph = uint64_t{1} << 32;
  static constexpr uint64_t kExecutable = uint64_t{2} << 32;
  static constexpr uint64_t kSecondGraph = uint64_t{3} << 32;

  void launch(uint64_t correlation) {
    launches.open({.time{correlation}, .correlation = correlation, .thread = 1, .backend = Backend::kCuda});
  }
  void complete(uint64_t correlation) {
    launches.complete({.correlation = correlation, .backend = Backend::kCuda});
  }

  void add_node(const wire::GraphNode& node) { launches.graph_nodes().add(node, {}, out); }
  Dispatch run_node(uint64_t node, uint64_t correlation) {
    Dispatch dispatch{.correlation = correlation, .graph_node = node};
    launches.graph_nodes().give_origin(dispatch);
    return dispatch;
  }

  MemoryFile memory;
  store::TraceWriter trace{memory.open()};
  record::Output out{trace, [](std::string_view) {}};
  record::LaunchTracker launches{out};
};

TEST_F(LaunchesTest, AGraphsQueuedLaunchesKeepTheSitesThatTheyWereMadeWith) {
  for (const uint32_t place : {0U, 1U}) {
    add_node({.node = kFirstGraph + place, .frame = 10 + place, .start = static_cast<Start>(place)});
    add_node({.node = kExecutable + place, .original = kFirstGraph + place, .frame = 99});
    add_node({.node = kSecondGraph + place, .frame = 20 + place, .start = static_cast<Start>(place)});
  }
  add_node({kExecutable + wire::GraphNode::kEveryPlace, kSecondGraph + wire::GraphNode::kEveryPlace, 100});
  add_node({.node = kExecutable + 1, .correlation = 200, .frame = 31});

  const auto frames = [&](uint64_t node) {
    return std::array{run_node(node, 99).frame, run_node(node, 100).frame, run_node(node, 199).frame,
                      run_node(node, 200).frame};
  };
  EXPECT_THAT(frames(kExecutable), testing::ElementsAre(10, 20, 20, 20));
  EXPECT_THAT(frames(kExecutable + 1), testing::ElementsAre(11, 21, 21, 31));
  EXPECT_EQ(run_node(kExecutable, 200).start, Start::kInOrder);
  EXPECT_EQ(run_node(kExecutable + 1, 200).start, Start::kEarly);
}

TEST_F(LaunchesTest, AStuckLaunchIsAStallThoughLaterOnesCompleteAndHidesNoLaterHang) {
  launch(1);
  std::vector<bool> looks;
  for (uint64_t later = 2; later < 8; ++later) {
    launch(later);
    complete(later);
    looks.push_back(launches.is_stalled(10, 30));
  }
  for (int look = 0; look < 4; ++look) looks.push_back(launches.is_stalled(10, 30));
  EXPECT_THAT(looks, testing::ElementsAre(false, false, false, true, false, false, false, false, true, true));
  complete(1);
  EXPECT_FALSE(launches.is_stalled(10, 30));
}

TEST_F(LaunchesTest, ALaunchBehindEarlierWorkThatMovesIsNoStall) {
  launch(2);
  for (int node = 0; node < 5; ++node) {
    launches.complete({.correlation = 1, .graph_node = kExecutable, .backend = Backend::kCuda});
    EXPECT_FALSE(launches.is_stalled(10, 10));
  }
}

}  // namespace
}  // namespace gputap::test
