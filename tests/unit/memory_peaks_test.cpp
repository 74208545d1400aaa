#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

// A negative size is a free.
void change_memory(TraceBuilder::Rank& rank, uint32_t line, uint64_t address, int64_t bytes,
                   Maybe64 total = {}) {
  rank.call(bytes > 0 ? "cudaMalloc" : "cudaFree", line, kMs);
  rank.add(Allocation{.time{rank.host},
                      .correlation = rank.correlation,
                      .address = address,
                      .bytes = static_cast<uint64_t>(std::abs(bytes)),
                      .agent = 0,
                      .action = bytes > 0 ? MemoryAction::kAllocate : MemoryAction::kFree,
                      .total_bytes = total});
}

// All, what was held before, and by line.
using Peak = std::tuple<uint64_t, uint64_t, std::map<uint32_t, uint64_t>>;

Peak peak_of(const TraceBuilder& builder, const Layout& layout = {}) {
  const analysis::MemoryPeak peak = analysis::follow_memory(builder.build(layout)->model).peaks.at(0);
  std::map<uint32_t, uint64_t> by_line;
  for (const auto& [site, bytes] : peak.holders) by_line[*site.place.line] = bytes;
  return {peak.bytes, peak.held_before_bytes, by_line};
}

TEST(MemoryPeaks, TheAllocatorsTotalTellsWhatWasHeldBefore) {
  TraceBuilder builder;
  change_memory(builder.rank(), 1, 0xa0, -50, 200);
  change_memory(builder.rank(), 2, 0xb0, 70, 270);
  change_memory(builder.rank(), 3, 0xb0, -70, 200);
  EXPECT_EQ(peak_of(builder), Peak(270, 200, {{2, 70}}));
}

TEST(MemoryPeaks, WithoutAddressesAFreeIsOfTheLatestBlockOfItsSize) {
  TraceBuilder builder;
  uint32_t line = 0;
  for (const int64_t bytes : {8, 16, 8, -8, 24, -24, -16, -8})
    change_memory(builder.rank(), ++line, 0, bytes);
  EXPECT_EQ(peak_of(builder), Peak(48, 0, {{1, 8}, {2, 16}, {5, 24}}));
}

TEST(MemoryPeaks, WhatAnImportFreesUnseenWasHeldAllAlong) {
  TraceBuilder builder;
  builder.add(gputap::Run{.source = builder.string("kineto")});
  change_memory(builder.rank(), 1, 0xa0, 30);
  change_memory(builder.rank(), 2, 0xb0, -100);
  change_memory(builder.rank(), 3, 0xc0, 60);
  EXPECT_EQ(peak_of(builder), Peak(130, 100, {{1, 30}}));
}

TEST(MemoryPeaks, ASliceBeginsWithWhatWasAllocatedBeforeIt) {
  TraceBuilder builder;
  change_memory(builder.rank(), 1, 0xa0, 900);
  change_memory(builder.rank(), 2, 0xa0, -900);
  change_memory(builder.rank(), 3, 0xb0, 100);
  change_memory(builder.rank().sleep(10 * kMs), 4, 0xc0, 20);
  EXPECT_EQ(peak_of(builder, {.block_rows = 1, .selection{.from_ns = 5 * kMs}}), Peak(120, 100, {{4, 20}}));
}

}  // namespace
}  // namespace gputap::test
