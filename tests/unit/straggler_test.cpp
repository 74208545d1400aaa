#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

// Ranks 0 and 1 reduce large tensors, and 2 and 3 small ones. `late_ns` is added to one rank's computing.
std::optional<analysis::Straggler> straggler_of_two_groups(bool is_recorded, uint32_t late_rank,
                                                           uint64_t late_ns) {
  TraceBuilder builder;
  for (int round = 0; round < 21; ++round) {
    for (uint32_t rank = 0; rank < 4; ++rank)
      builder.rank(rank).launch("gemm", kMs + (rank == late_rank ? late_ns : 0));
    builder.all_reduce({0, 1}, 4 * kMs, is_recorded ? 1 : 0)
        .all_reduce({2, 3}, 100 * kUs, is_recorded ? 2 : 0);
  }
  return builder.answers().straggler;
}

TEST(Straggler, RanksAreComparedOnlyWithinTheirGroup) {
  for (const bool is_recorded : {true, false}) {
    EXPECT_FALSE(straggler_of_two_groups(is_recorded, 0, 0));
    for (const uint32_t late_rank : {0U, 3U}) {
      const auto straggler = straggler_of_two_groups(is_recorded, late_rank, kMs);
      ASSERT_TRUE(straggler);
      EXPECT_EQ(std::pair(*straggler->who.rank, straggler->waited_ns), std::pair(late_rank, 20 * kMs));
      EXPECT_EQ(straggler->evidence, is_recorded ? model::Evidence::kRecorded : model::Evidence::kInferred);
    }
  }
}

TEST(Straggler, ARankThatMakesItsPartnerLateTooIsStillFound) {
  TraceBuilder builder;
  for (int round = 0; round < 10; ++round) {
    for (uint32_t rank = 0; rank < 8; ++rank)
      builder.rank(rank).launch("gemm", rank == 5 ? 3 * kMs : 2 * kMs);
    for (uint32_t pair = 0; pair < 4; ++pair) builder.all_reduce({2 * pair, 2 * pair + 1}, kMs, 2 + pair);
    builder.all_reduce({0, 1, 2, 3, 4, 5, 6, 7}, kMs, 1);
  }
  const auto straggler = builder.answers().straggler;
  ASSERT_TRUE(straggler);
  EXPECT_EQ(*straggler->who.rank, 5);
}

TEST(Straggler, ARankThatIsLateOnceIsNone) {
  TraceBuilder builder;
  for (int round = 0; round < 20; ++round) {
    builder.rank(0).launch("gemm", kMs);
    builder.rank(1).launch("gemm", round == 9 ? 400 * kMs : kMs);
    builder.all_reduce({0, 1}, kMs, 1);
  }
  EXPECT_FALSE(builder.answers().straggler);
}

TEST(Straggler, SequenceNumbersMatchRanksWhoseTracesBeginAtDifferentCollectives) {
  TraceBuilder builder;
  for (uint32_t number = 0; number < 2; ++number) {
    TraceBuilder::Rank& rank =
        builder.rank(number).add(Communicator{.id = 1, .name = builder.string("world")});
    for (uint64_t sequence = 3 * uint64_t{number}; sequence < 14; ++sequence) {
      // Large and small take turns, and rank 0 waits 1 ms in each.
      rank.launch("reduce", (sequence % 2 * 8 + 2 - number) * kMs);
      rank.add(Collective{
          .time{rank.host}, .correlation = rank.correlation, .sequence = sequence, .communicator = 1});
    }
  }
  const auto straggler = builder.answers().straggler;
  ASSERT_TRUE(straggler);
  EXPECT_EQ(std::pair(*straggler->who.rank, straggler->waited_ns), std::pair(1U, 10 * kMs));
}

}  // namespace
}  // namespace gputap::test
