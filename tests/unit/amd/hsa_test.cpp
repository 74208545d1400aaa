#include <gmock/gmock.h>

#include <array>

#include "inject/backends/hsa/kernel_descriptor.h"
#include "inject/backends/hsa/tables.h"
#include "inject/backends/hsa/visible_devices.h"
#include "unit/property.h"

namespace gputap::hsa {
namespace {

// Only the headers of the tables are read.
Layout layout_of(uint32_t root_major, uint32_t amd_major, uint32_t amd_size) {
  TableHeader core{amd_major == 1 ? 1U : 2U, 1016};
  TableHeader amd{amd_major, amd_size};
  return Layout(RootTable{{root_major, 48}, &core, &amd});
}

// Counted from 1 in the AMD extension table. 0 where it has no such function.
uint32_t place(const Layout& layout, const char* name) {
  return layout.name(layout.number(name)) != nullptr ? layout.number(name) - 124 : 0;
}

// The sizes and places are those in each release's hsa_api_trace.h.
TEST(HsaLayout, PlacesTheFunctionsOfEveryRelease) {
  struct Release {
    uint32_t root_major, amd_major, amd_size, on_engine, intercept_create, cu_get_mask, logging;
  };
  for (const Release& release : {Release{1, 1, 400, 0, 36, 48, 0},
                                 {1, 1, 424, 0, 36, 51, 0},
                                 {1, 1, 456, 17, 38, 53, 0},
                                 {2, 2, 552, 17, 38, 53, 0},
                                 {3, 2, 584, 17, 38, 53, 71},
                                 {3, 2, 608, 17, 38, 53, 71},
                                 {3, 2, 800, 17, 38, 53, 71}}) {
    SCOPED_TRACE(release.amd_size);
    const Layout layout = layout_of(release.root_major, release.amd_major, release.amd_size);
    EXPECT_EQ(layout.number("hsa_queue_create"), 7U);
    EXPECT_EQ(place(layout, "hsa_amd_memory_async_copy_on_engine"), release.on_engine);
    EXPECT_EQ(place(layout, "hsa_amd_queue_intercept_create"), release.intercept_create);
    EXPECT_EQ(place(layout, "hsa_amd_queue_cu_get_mask"), release.cu_get_mask);
    EXPECT_EQ(place(layout, "hsa_amd_enable_logging"), release.logging);
  }
}

TEST(HsaLayout, KnowsRocm10AndNothingNewer) {
  const auto with_functions = [](uint32_t count) { return layout_of(3, 2, 16 + 8 * count); };
  EXPECT_EQ(place(with_functions(76), "hsa_amd_queue_create"), 0U);
  EXPECT_EQ(place(with_functions(93), "hsa_amd_queue_create"), 87U);
  EXPECT_EQ(place(with_functions(93), "hsa_amd_memory_async_batch_copy"), 79U);
  EXPECT_FALSE(with_functions(93).has_unknown_functions());
  EXPECT_TRUE(with_functions(94).has_unknown_functions());
}

TEST(HsaLayout, RefusesAnUnknownOne) {
  for (const auto& [root, major, size] :
       {std::array{1U, 1U, 408U}, {3U, 3U, 608U}, {3U, 2U, 400U}, {4U, 2U, 608U}, {1U, 1U, 0U}})
    EXPECT_THROW(layout_of(root, major, size), std::runtime_error);
}

TEST(KernelDescriptor, CountsRegistersByArchitecture) {
  const auto counts = [](const char* architecture, uint16_t properties) {
    const KernelResources found =
        resources_of({.resources3 = 10, .resources1 = 6 | 5 << 6, .properties = properties}, architecture);
    return std::array{*found.vector_registers, *found.accumulation_registers, *found.scalar_registers,
                      *found.wave_size};
  };
  EXPECT_THAT(counts("gfx906", 0), testing::ElementsAre(28, UINT32_MAX, 48, 64));
  EXPECT_THAT(counts("gfx908", 0), testing::ElementsAre(28, 28, 48, 64));
  EXPECT_THAT(counts("gfx942", 0), testing::ElementsAre(44, 12, 48, 64));
  EXPECT_THAT(counts("gfx1100", 1 << 10), testing::ElementsAre(56, UINT32_MAX, 128, 32));
}

TEST(VisibleDevices, ReadsTheListAsHipDoes) {
  const std::vector<std::string> uuids{"GPU-aa01", "GPU-bb02", "GPU-cc03"};
  EXPECT_THAT(visible_devices("", uuids), testing::ElementsAre(0, 1, 2));
  EXPECT_THAT(visible_devices("2,GPU-aa,2,", uuids), testing::ElementsAre(2, 0));
  EXPECT_THAT(visible_devices("1,7,0", uuids), testing::ElementsAre(1));
  EXPECT_THAT(visible_devices("-1", uuids), testing::IsEmpty());
}

TEST(TicksToNs, IsExactForAnyFrequency) {
  EXPECT_EQ(ticks_to_ns(uint64_t{19'200'000} * 86400 * 365, 19'200'000), kSecond * 86400 * 365);
  EXPECT_EQ(ticks_to_ns(uint64_t{1} << 62, 4 * kSecond), uint64_t{1} << 60);
  test::check_property([](uint32_t seconds, uint32_t frequency) {
    RC_PRE(frequency != 0U);
    RC_ASSERT(ticks_to_ns(uint64_t{seconds} * frequency + frequency / 2, frequency) ==
              seconds * kSecond + frequency / 2 * kSecond / frequency);
  });
}

}  // namespace
}  // namespace gputap::hsa
