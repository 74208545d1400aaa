#include <gmock/gmock.h>

#include <random>

#include "analysis/summary.h"
#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "store/trace_writer.h"
#include "unit/memory_file.h"
#include "unit/property.h"

namespace gputap::test {
namespace {

TEST(Durations, PercentilesMatchASort) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> spread(9, 3);
  for (const size_t count : {1UL, 2UL, 100UL, 4096UL, 4097UL, 4098UL, 100000UL}) {
    std::vector<uint64_t> values(count);
    analysis::Durations durations;
    for (uint64_t& value : values) durations.add(value = static_cast<uint64_t>(spread(random)));
    std::sort(values.begin(), values.end());
    for (const unsigned percent : {1U, 50U, 99U, 100U}) {
      const auto exact = static_cast<double>(values[(count * percent + 99) / 100 - 1]);
      const double allowed = count <= analysis::Durations::kExactCount ? 0 : exact * 0.002;
      EXPECT_NEAR(static_cast<double>(durations.percentile(percent)), exact, allowed)
          << count << " " << percent;
    }
  }
}

// Two files on one device, each with its work in a scrambled order, and one kernel that outlasts many.
TEST(Summary, BusyTimeIsTheUnionOverFilesInAnyOrder) {
  std::mt19937_64 random(1);
  std::vector<bool> is_busy(3'000'000);
  std::vector<store::TraceFile> files;
  for (uint32_t number = 0; number < 2; ++number) {
    const MemoryFile memory;
    store::TraceWriter writer(memory.open());
    writer.add(gputap::Run{.boot_id = writer.intern("one machine")});
    writer.add(
        Device{.process = 1, .agent = number, .index = number, .identity = writer.intern("one device")});
    const auto add = [&]<class Record>(Record record, uint64_t begin, uint64_t length) {
      record.begin = {begin};
      record.end = {begin + length};
      record.process = 1;
      record.agent = number;
      writer.add(record);
      std::fill_n(is_busy.begin() + static_cast<ptrdiff_t>(begin), length, true);
    };
    for (uint64_t index = 0; index < 20000; ++index) {
      add(Dispatch{}, 1 + index * 100 + random() % 50000, random() % 60);
      if (index % 7 == 0) add(Copy{}, 1 + index * 100, random() % 30);
      if (index % 1000 == 0) writer.flush();
    }
    add(Fill{}, 1, 300000);
    add(Fill{}, 2'500'000, 10);
    writer.finish({});
    files.push_back(memory.open_trace());
  }
  const analysis::Summary summary = analysis::summarise(files);
  ASSERT_EQ(summary.devices.size(), 1);
  EXPECT_EQ(summary.devices[0].busy_ns, std::count(is_busy.begin(), is_busy.end(), true));
  EXPECT_EQ(summary.devices[0].span_ns, 2'500'009);
}

TEST(Summary, ADeviceWithTwoBackEndsIsNamedByTheOneThatUsedIt) {
  const MemoryFile memory;
  store::TraceWriter writer(memory.open());
  for (const Backend backend : {Backend::kOpenCl, Backend::kCuda})
    writer.add(Device{.process = 1, .backend = backend, .identity = writer.intern("one device")});
  writer.add(Dispatch{.begin{10}, .end{20}, .process = 1, .backend = Backend::kCuda});
  writer.finish({});
  store::TraceFile file = memory.open_trace();
  const analysis::Summary summary = analysis::summarise({&file, 1});
  EXPECT_EQ(summary.agents.size(), 2);
  ASSERT_EQ(summary.devices.size(), 1);
  EXPECT_EQ(summary.devices[0].agent.record.backend, Backend::kCuda);
}

TEST(Summary, ALaunchIsUnfinishedUntilItsEndInWhicheverBlock) {
  const MemoryFile memory;
  store::TraceWriter writer(memory.open());
  writer.add(Process{.process = 1, .pid = 411});
  writer.add(Launch{.time{500}, .correlation = 1, .process = 1, .name = writer.intern("ended")});
  writer.add(Launch{.time{600}, .correlation = 2, .process = 1, .name = writer.intern("_Z4hungi")});
  writer.flush();
  writer.add(LaunchEnd{.correlation = 1, .process = 1});
  writer.add(Dispatch{.begin{10}, .end{20}});
  writer.finish({});
  store::TraceFile file = memory.open_trace();
  const analysis::Summary summary = analysis::summarise({&file, 1});
  ASSERT_EQ(summary.unfinished.size(), 1);
  EXPECT_EQ(summary.unfinished[0].name, "hung(int)");
  EXPECT_EQ(summary.unfinished[0].who.pid, 411);
}

TEST(Names, DemanglesKernelsAndLeavesTheRestAlone) {
  EXPECT_EQ(demangle("_Z4axpyPfi"), "axpy(float*, int)");
  EXPECT_EQ(demangle("i"), "i");
  EXPECT_EQ(demangle("_Znonsense"), "_Znonsense");
  const std::string long_name(3000, 'k');
  EXPECT_EQ(demangle("_Z3000" + long_name + "v"), long_name + "()");
}

TEST(Names, RefusesANameThatExpandsWithoutBound) {
  // Each parameter is a pair of the one before.
  std::string bomb = "_Z1f1PIiiE";
  for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
    bomb += std::string("S_IS") + last + "_S" + last + "_E";
  EXPECT_EQ(demangle(bomb), bomb);
  EXPECT_EQ(demangle(bomb.substr(0, 20)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

TEST(Names, ShorteningKeepsWhatTellsKernelsApart) {
  const std::string name =
      "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
      "std::array<char*, 3ul> "
      ">(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)";
  EXPECT_EQ(shorten(name, 500), name);
  EXPECT_EQ(shorten(name, 80),
            "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, array<char*, 3ul> >");
  EXPECT_EQ(shorten(name, 66), "vectorized_elementwise_kernel<4, CUDAFunctor_add<..>, array<..> >");
  EXPECT_EQ(shorten(name, 51), "vectorized_elementwise_kernel<4, CUDAFunctor_add...");
  EXPECT_EQ(truncate("ab世世", 7), "ab...");
  check_property(
      [](const std::string& text, uint8_t width) { RC_ASSERT(shorten(text, width).size() <= width); });
}

TEST(StringId, NumbersReadWell) {
  EXPECT_EQ(duration_text(999), "999 ns");
  EXPECT_EQ(duration_text(1250), "1.25 us");
  EXPECT_EQ(duration_text(999'600), "1.00 ms");
  EXPECT_EQ(duration_text(7200 * kSecond), "7200 s");
  EXPECT_EQ(bytes_text(64 << 20), "64.0 MiB");
  EXPECT_EQ(bandwidth_text(12'300, 1000), "12.3 GB/s");
  EXPECT_EQ(count_text(1'020'002), "1,020,002");
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b"), "a\\x1b[2J\\n\\u009b");
}

}  // namespace
}  // namespace gputap::test
