#include <gmock/gmock.h>

#include <random>

#include "analysis/summary.h"
#include "store/trace_writer.h"
#include "unit/memory_file.h"
#include "unit/property.h"

namespace gputap::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr size_t kBlocks = 5;
constexpr size_t kKernelsInBlock = 10;

std::string small_trace() {
  const MemoryFile memory;
  store::TraceWriter writer(memory.open());
  writer.add(Run{.begin{1}});
  for (uint64_t index = 0; index < kBlocks * kKernelsInBlock; ++index) {
    writer.add(Dispatch{
        .begin{100 * index + 1}, .end{100 * index + 8}, .id = index, .name = writer.intern("kernel")});
    if (index % kKernelsInBlock == kKernelsInBlock - 1) writer.flush();
  }
  writer.finish({.end{10000}, .exit_code = 0});
  return memory.bytes();
}

analysis::Summary summary_of(const std::string& bytes) {
  store::TraceFile file = MemoryFile(bytes).open_trace();
  return analysis::summarise({&file, 1});
}

// Also checks that whatever came through is right.
uint64_t kernel_count(const analysis::Summary& summary) {
  uint64_t count = 0;
  for (const analysis::Group& group : summary.kernels) {
    count += group.durations.count();
    EXPECT_EQ(group.durations.total(), 7 * group.durations.count());
  }
  return count;
}

TEST(Store, EveryCodingKeepsAnyColumn) {
  check_property([](const std::vector<std::pair<uint64_t, uint64_t>>& pairs) {
    RC_PRE(!pairs.empty());
    std::vector<uint64_t> left;
    std::vector<uint64_t> values;
    for (const auto& [first, second] : pairs) {
      left.push_back(first);
      values.push_back(second);
    }
    for (const auto coding : {store::Coding::kOffset, store::Coding::kDelta, store::Coding::kRelative}) {
      std::vector<uint64_t> decoded(values.size());
      store::ByteWriter out;
      store::encode_column(values, coding, left, decoded, out);
      store::ByteReader in(out.bytes());
      store::decode_column(store::parse_column(in, values.size()), left, decoded);
      RC_ASSERT(decoded == values);
      RC_ASSERT(in.empty());
    }
  });
}

// Fields are a mix of constant, small, rising and arbitrary values, over more than one block.
template <class Record>
void expect_round_trip(size_t rows) {
  std::mt19937_64 random(1);
  std::vector<Record> written(rows);
  const MemoryFile memory;
  store::TraceWriter writer(memory.open());
  for (size_t row = 0; row < rows; ++row) {
    size_t column = 0;
    for_each_field(written[row], [&](auto& field) {
      const std::array<uint64_t, 4> choices{random(), random() % 5, row * 3, 42};
      std::memcpy(static_cast<void*>(&field), &choices[(column++ + rows) % choices.size()], sizeof field);
    });
    writer.add(written[row]);
  }
  writer.flush();
  store::TraceFile file = memory.open_trace();
  std::vector<Record> read = read_all<Record>(file);
  ASSERT_EQ(read.size(), rows) << Record::kTable;
  for (size_t row = 0; row < rows; ++row) {
    bool is_same = false;
    read[row].with_fields([&](const auto&... ours) {
      written[row].with_fields([&](const auto&... theirs) { is_same = ((ours == theirs) && ...); });
    });
    ASSERT_TRUE(is_same) << Record::kTable << row;
  }
}

TEST(Store, EveryRecordTypeComesBackAsWritten) {
  const auto check = []<class Record>(std::type_identity<Record>) {
    for (const size_t rows : {1UL, 2UL, 303UL, 9000UL}) expect_round_trip<Record>(rows);
    return false;
  };
  Metadata::any(check);
  Events::any(check);
}

TEST(Store, StringsKeepEveryByte) {
  check_property([](const std::vector<std::string>& texts) {
    const MemoryFile memory;
    store::TraceWriter writer(memory.open());
    std::vector<StringId> ids;
    for (const std::string& text : texts) {
      ids.push_back(writer.intern(text));
      if (text.size() % 3 == 0) writer.flush();
    }
    writer.flush();
    const store::TraceFile file = memory.open_trace();
    for (size_t index = 0; index < texts.size(); ++index)
      RC_ASSERT(std::string(file.text(ids[index])) == texts[index]);
  });
}

TEST(Store, AFileCutAtAnyByteOpensWithItsWholeBlocks) {
  const std::string whole = small_trace();
  uint64_t before = 0;
  for (size_t size = 1; size < whole.size(); ++size) {
    const analysis::Summary summary = summary_of(whole.substr(0, size));
    ASSERT_THAT(summary.problems, testing::ElementsAre(HasSubstr("cut short"))) << size;
    const uint64_t count = kernel_count(summary);
    ASSERT_TRUE(count == before || count == before + kKernelsInBlock) << size;
    before = count;
  }
  EXPECT_EQ(before, kBlocks * kKernelsInBlock);
  EXPECT_TRUE(summary_of(whole).is_complete());
}

TEST(Store, AFlippedByteCostsOneBlockAndIsReported) {
  const std::string whole = small_trace();
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    const analysis::Summary summary = summary_of(damaged);
    ASSERT_THAT(summary.problems, testing::Contains(HasSubstr("damaged"))) << at;
    ASSERT_GE(kernel_count(summary), (kBlocks - 1) * kKernelsInBlock) << at;
  }
}

TEST(Store, MissingOrAddedBytesCostAtMostTheBlocksTheyTouch) {
  const std::string whole = small_trace();
  for (size_t at = sizeof(store::FileHeader); at + 9 < whole.size(); ++at) {
    for (const std::string& damaged :
         {std::string(whole).erase(at, 9), std::string(whole).insert(at, "123456789")}) {
      const analysis::Summary summary = summary_of(damaged);
      ASSERT_FALSE(summary.is_complete()) << at;
      ASSERT_GE(kernel_count(summary), (kBlocks - 2) * kKernelsInBlock) << at;
    }
  }
}

TEST(Store, AWholeMissingBlockIsNoticed) {
  std::string bytes = small_trace();
  const store::TraceFile file = MemoryFile(bytes).open_trace();
  bytes.erase(file.blocks()[3].offset, file.blocks()[4].offset - file.blocks()[3].offset);
  EXPECT_THAT(summary_of(bytes).problems, testing::ElementsAre(HasSubstr("damaged")));
}

TEST(Store, RefusesWhatItCannotRead) {
  const auto refusal = [](const char* text) { return ThrowsMessage<std::runtime_error>(HasSubstr(text)); };
  const store::FileHeader newer{.version = 2, .inverted_version = ~2U};
  EXPECT_THAT(
      [&] {
        summary_of({reinterpret_cast<const char*>(&newer), sizeof newer});
      },
      refusal("use a newer gputap"));
  EXPECT_THAT([] { summary_of(small_trace() + small_trace()); }, refusal("several traces"));
  EXPECT_THAT([] { summary_of("\177ELF"); }, refusal("not a gputap trace (it is a program"));
  EXPECT_THAT([] { summary_of(""); }, refusal("is empty"));
}

// A later release's dispatch: a column more, many fewer, and in another order.
struct FutureDispatch {
  uint64_t power = 0;
  uint64_t id = 0;
  Time begin;
  Time end;
  GPUTAP_RECORD("dispatch", power, id, begin, end)
};

struct FutureTable {
  uint64_t value = 0;
  GPUTAP_RECORD("wave", value)
};

TEST(Store, SkipsBlocksTablesAndColumnsThatItDoesNotKnow) {
  const std::array dispatches{FutureDispatch{9, 1, {10}, {15}}, FutureDispatch{8, 2, {20}, {27}}};
  const std::array waves{FutureTable{1}};
  store::ByteWriter payload;
  store::TableCodec codec;
  codec.encode(describe_table<FutureTable>(), std::as_bytes(std::span(waves)), payload);
  codec.encode(describe_table<FutureDispatch>(), std::as_bytes(std::span(dispatches)), payload);
  const MemoryFile memory;
  store::BlockFile blocks(memory.open());
  (void)blocks.append({.kind = static_cast<store::BlockKind>(77)}, std::as_bytes(std::span(waves)));
  (void)blocks.append({.kind = store::BlockKind::kEvents}, payload.bytes());

  store::TraceFile file = memory.open_trace();
  const std::vector<Dispatch> read = read_all<Dispatch>(file);
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[1].id, 2);
  EXPECT_EQ(read[1].end.value, 27);
  EXPECT_FALSE(read[1].wave_size);
  EXPECT_EQ(file.damage().places, 0);
}

}  // namespace
}  // namespace gputap::test
