// Rows to named columns and back. Each stored table describes itself, so any block can be read alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "schema/table.h"
#include "store/bytes.h"
#include "store/column_codec.h"

namespace gputap::store {

struct StoredColumn {
  std::string_view name;
  ColumnType type{};
  CodedColumn data;
};

// Points into the payload that it was parsed from.
struct StoredTable {
  std::string_view name;
  size_t rows = 0;
  std::vector<StoredColumn> columns;
};

std::vector<StoredTable> parse_tables(std::span<const std::byte> payload);

// The least and greatest of some times. 0 where there is none.
struct TimeSpan {
  // Absent times are 0, which wraps round to the greatest value and so is never the least.
  void widen(TimeSpan other) {
    begin = std::min(begin - 1, other.begin - 1) + 1;
    end = std::max(end, other.end);
  }

  uint64_t begin = 0;
  uint64_t end = 0;
};

// Holds working memory, so keep one and use it again.
class TableCodec {
 public:
  TimeSpan encode(const Table& table, std::span<const std::byte> rows, ByteWriter& out);

  // Fills the fields that `stored` has under the same name and type. The others are left alone.
  void decode(const StoredTable& stored, const Table& table, std::span<std::byte> rows);

 private:
  void resize(size_t rows);

  std::vector<uint64_t> values_;
  std::vector<uint64_t> left_;
  std::vector<uint64_t> scratch_;
};

}  // namespace gputap::store
