#include <gmock/gmock.h>

#include <random>

#include "analysis/wave_figures.h"
#include "waves/listing.h"

namespace gputap::test {
namespace {

TEST(WaveFigures, MatchACountOfEveryNanosecond) {
  std::mt19937_64 random(1);
  constexpr uint32_t kUnits = 6;
  for (int round = 0; round < 50; ++round) {
    std::vector<analysis::WaveSpan> spans{{1000, 1001}, {1639, 1640}};
    for (uint64_t group = random() % 30; group != 0; --group) {
      const uint64_t begin = 1000 + random() % 400;
      spans.push_back(
          {begin, begin + random() % 200, group / 2, {}, static_cast<uint32_t>(random() % kUnits)});
    }
    const analysis::WaveFigures figures = analysis::figures_of(spans, kUnits);

    std::vector<double> occupancy(64);
    uint64_t peak = 0;
    uint64_t busy_ns = 0;
    uint64_t tail_ns = 640;
    for (uint64_t ns = 1000; ns < 1640; ++ns) {
      std::multiset<uint32_t> running;
      for (const analysis::WaveSpan& wave : spans) {
        if (wave.begin <= ns && ns < wave.end) running.insert(wave.compute_unit);
      }
      const size_t busy = std::set(running.begin(), running.end()).size();
      occupancy[(ns - 1000) / 10] += static_cast<double>(running.size()) / 10;
      peak = std::max(peak, running.size());
      busy_ns += busy;
      if (busy >= kUnits / 2) tail_ns = 1639 - ns;
    }
    EXPECT_THAT(figures.occupancy, testing::Pointwise(testing::DoubleNear(1e-9), occupancy));
    EXPECT_EQ(figures.peak_waves, peak);
    EXPECT_EQ(figures.tail_ns, tail_ns);
    EXPECT_DOUBLE_EQ(figures.imbalance(),
                     static_cast<double>(figures.units[0].busy_ns * kUnits) / static_cast<double>(busy_ns));
  }
}

TEST(Listing, TakesSizesAndLinesFromObjdump) {
  waves::Listing listing;
  waves::parse_objdump(
      "0000000000001904 <copy+0x4>:\n; copy():\n; /a b/c.hip:12 (discriminator 2)\n"
      "\ts_load_dword s0,  s[4:5], 0x0     // 000000001904: C0020002 00000000\n"
      "\ts_cbranch_scc0 65522              // 00000000190C: BF84FFF2 <copy+0x18>\n",
      listing);
  const auto fields = [&](uint64_t address) {
    const waves::Listed& each = listing.at(address);
    return std::tuple(each.function, each.assembly, each.source.file, *each.source.line, each.bytes);
  };
  EXPECT_THAT(fields(0x1904),
              testing::FieldsAre("copy", "s_load_dword s0, s[4:5], 0x0", "/a b/c.hip", 12, 8));
  EXPECT_THAT(fields(0x190c), testing::FieldsAre("copy", "s_cbranch_scc0 65522", "/a b/c.hip", 12, 4));
}

}  // namespace
}  // namespace gputap::test
