#include <gmock/gmock.h>

#include "record/tensor_rows.h"
#include "unit/memory_fixture.h"

namespace gputap::test {
namespace {

// All, what was held before, and by line.
using Peak = std::tuple<uint64_t, uint64_t, std::map<uint32_t, uint64_t>>;

analysis::MemoryPeak peak_in(const TraceBuilder& builder, const Layout& layout = {}) {
  const std::vector<analysis::MemoryPeak> peaks = analysis::follow_memory(builder.build(layout)->model).peaks;
  EXPECT_EQ(peaks.size(), 1);
  return peaks.at(0);
}

Peak peak_of(const TraceBuilder& builder, const Layout& layout = {}) {
  const analysis::MemoryPeak peak = peak_in(builder, layout);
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

TEST(MemoryPeaks, TensorsTakeThePlaceOfTheSegmentThatTheyLieIn) {
  TraceBuilder builder;
  Tensors tensors{.rank = builder.rank(), .reserved = 1000};
  change_memory(builder.rank(), 1, 512, 1000);
  tensors.free(tensors.make(1, 800));
  change_memory(builder.rank(), 2, 0xc0, 300);
  tensors.make(3, 500);
  tensors.make(4, 400);
  EXPECT_EQ(peak_of(builder), Peak(900, 0, {{3, 500}, {4, 400}}));
  const analysis::MemoryPeak peak = peak_in(builder);
  EXPECT_TRUE(peak.is_from_allocator);
  EXPECT_EQ(std::pair(*peak.reserved_bytes, peak.outside_bytes), std::pair(1000UL, 300UL));
}

TEST(MemoryPeaks, APeakBeforeTheFirstTotalIsExact) {
  TraceBuilder builder;
  Tensors tensors{.rank = builder.rank(), .is_recorded = false, .has_totals = false};
  const std::array early{tensors.make(1, 100), tensors.make(1, 20), tensors.make(1, 3)};
  tensors.is_recorded = true;
  tensors.free(early[2]);
  tensors.free(tensors.make(2, 5000));
  tensors.free(early[1]);
  tensors.has_totals = true;
  tensors.make(3, 7);
  EXPECT_EQ(peak_of(builder), Peak(5120, 120, {{2, 5000}}));
}

TEST(MemoryPeaks, WhatWasFreedUnseenIsBlamedOnNobody) {
  for (const bool pauses : {true, false}) {
    TraceBuilder builder;
    Tensors tensors{builder.rank()};
    const uint64_t scratch = tensors.make(1, 800);
    if (pauses) builder.rank().add(CoverageChange{.time{builder.rank().host}, .coverage = Coverage::kPaused});
    tensors.is_recorded = false;
    tensors.free(scratch);
    tensors.make(2, pauses ? 900 : 100);
    tensors.is_recorded = true;
    if (pauses) builder.rank().sleep(kMs).add(CoverageChange{.time{builder.rank().host}});
    tensors.make(3, 1);
    tensors.make(4, 1000);
    EXPECT_EQ(peak_of(builder), pauses ? Peak(1901, 900, {{3, 1}, {4, 1000}}) : Peak(1101, 101, {{4, 1000}}));
  }
}

TEST(MemoryPeaks, ModulesAndPhasesHoldWhatTheyAllocated) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();
  Tensors tensors{rank};
  TraceBuilder::Rank::Forward forward;
  tensors.make(1, 7);
  rank.module("Net", "Net", [&] {
    for (const std::string path : {"blocks.0", "blocks.1"}) {
      rank.at(8, [&] {
        rank.module(path, "Block", [&] {
          tensors.make(30, 100);
          forward = rank.launch("gemm", kUs, 30).here(30);
        });
      });
    }
  });
  rank.backward("MmBackward0", forward, [&] { tensors.make(6, 40), rank.launch("gemm", kUs); });
  const std::unique_ptr<BuiltTrace> built = builder.build();
  const analysis::MemoryPeak peak = analysis::follow_memory(built->model).peaks.at(0);
  std::map<std::string, uint64_t> by_path;
  for (model::ModuleId id = 1; id < peak.module_bytes.size(); ++id)
    by_path[built->model.modules()[id].path] = peak.module_bytes[id];
  EXPECT_EQ(by_path, (std::map<std::string, uint64_t>{
                         {"Net", 240}, {"blocks", 240}, {"blocks.0", 100}, {"blocks.1", 140}}));
  EXPECT_THAT(peak.modules, testing::ElementsAre(testing::Pair("blocks.*", 240)));
  EXPECT_EQ(peak.phase_bytes[static_cast<size_t>(model::Phase::kForward)], 200);
  EXPECT_EQ(peak.phase_bytes[static_cast<size_t>(model::Phase::kBackward)], 40);
  EXPECT_EQ(peak.phase, model::Phase::kBackward);
}

TEST(MemoryPeaks, OnlyWhatKeepsRisingGrows) {
  TraceBuilder builder;
  Tensors tensors{builder.rank()};
  std::vector<uint64_t> of_epoch;
  uint64_t batch = tensors.make(5, 1);
  builder.rank().steps(32, [&](int step) {
    tensors.make(1, 100);
    if (step % 8 == 0) tensors.make(2, 5000);
    if (step <= 9) tensors.make(3, 70);
    of_epoch.push_back(tensors.make(4, 900));
    for (; step % 10 == 0 && !of_epoch.empty(); of_epoch.pop_back()) tensors.free(of_epoch.back());
    tensors.free(std::exchange(batch, tensors.make(5, 1 + static_cast<uint64_t>(step) * 37 % 101)));
    builder.rank().launch("gemm", kMs).sync();
  });
  std::vector<std::pair<uint32_t, uint64_t>> found;
  for (const analysis::MemoryGrowth& line : peak_in(builder).growth)
    found.emplace_back(*line.site.place.line, line.bytes / line.steps);
  EXPECT_THAT(found, testing::ElementsAre(testing::Pair(2, 4 * 5000 / 30), testing::Pair(1, 100)));
}

TEST(TensorRows, OnRocmATensorGetsTheAgentThatHipNumbersSo) {
  record::TensorRows rows;
  rows.add({.backend = Backend::kOpenCl, .agent = 9, .index = 0});
  rows.add({.backend = Backend::kHsa, .agent = 4, .index = 1});
  record::TensorRows::Thread thread;
  const auto device_of = [&](uint32_t number) {
    Allocation row{.agent = number, .backend = Backend::kCuda};
    rows.shape(row, thread);
    return std::pair(row.backend, *row.agent);
  };
  EXPECT_EQ(device_of(1), std::pair(Backend::kHsa, 4U));
  EXPECT_EQ(device_of(0), std::pair(Backend::kCuda, 0U));
}

}  // namespace
}  // namespace gputap::test
