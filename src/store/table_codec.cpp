#include "store/table_codec.h"

#include <algorithm>
#include <cstring>

namespace gputap::store {
namespace {

// Calls `visit` with a value of the integer type that a field of this column is moved as.
template <class Visitor>
void with_field_type(const Column& column, Visitor&& visit) {
  if (column.size == sizeof(uint64_t)) return visit(uint64_t{});
  if (column.size == sizeof(uint8_t)) return visit(uint8_t{});
  if (column.type == ColumnType::kSigned) return visit(int32_t{});
  return visit(uint32_t{});
}

void gather(const Column& column, size_t row_size, const std::byte* rows, std::span<uint64_t> values) {
  with_field_type(column, [&](auto field) {
    const std::byte* at = rows + column.offset;
    for (uint64_t& value : values) {
      std::memcpy(&field, at, sizeof field);
      value = static_cast<uint64_t>(field);
      at += row_size;
    }
  });
}

void scatter(const Column& column, size_t row_size, std::span<const uint64_t> values, std::byte* rows) {
  with_field_type(column, [&](auto field) {
    std::byte* at = rows + column.offset;
    // A store of bytes might change what the closure refers to, so that would be loaded again for each.
    const size_t stride = row_size;
#pragma GCC unroll 8
    for (const uint64_t value : values) {
      field = static_cast<decltype(field)>(value);
      std::memcpy(at, &field, sizeof field);
      at += stride;
    }
  });
}

TimeSpan span_of(std::span<const uint64_t> times) {
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const uint64_t time : times) {
    least = std::min(least, time - 1);
    greatest = std::max(greatest, time);
  }
  return {least + 1, greatest};
}

// One row that is zero wherever all of `rows` agree. Most columns are constant, and this finds them in one
// pass. Each byte is compared with that of the row before, many rows at a time, which vectorises.
std::vector<std::byte> varying_bytes(size_t row_size, std::span<const std::byte> rows) {
  constexpr size_t kRowsAtOnce = 16;
  std::vector<std::byte> varying(kRowsAtOnce * row_size);
  std::byte* __restrict seen = varying.data();
  for (size_t start = row_size; start < rows.size(); start += varying.size()) {
    const std::byte* bytes = rows.data() + start;
    const std::byte* before = bytes - row_size;
    const size_t size = std::min(varying.size(), rows.size() - start);
    for (size_t at = 0; at < size; ++at) seen[at] |= bytes[at] ^ before[at];
  }
  for (size_t at = varying.size(); at-- > row_size;) seen[at - row_size] |= seen[at];
  varying.resize(row_size);
  return varying;
}

}  // namespace

std::vector<StoredTable> parse_tables(std::span<const std::byte> payload) {
  std::vector<StoredTable> tables;
  for (ByteReader in(payload); !in.empty();) {
    if (tables.size() == kMaxBlockTables) throw MalformedBlock("a block has too many tables");
    StoredTable& table = tables.emplace_back();
    table.name = in.get_text<uint8_t>();
    table.rows = in.get<uint32_t>();
    if (table.rows > kMaxTableRows) throw MalformedBlock("a table has too many rows");
    table.columns.resize(in.get<uint8_t>());
    for (StoredColumn& column : table.columns) {
      column.name = in.get_text<uint8_t>();
      column.type = in.get<ColumnType>();
      column.data = parse_column(in, table.rows);
    }
    if (!table.columns.empty() && table.columns.front().data.coding == Coding::kRelative) {
      throw MalformedBlock("a table's first column refers to one before it");
    }
  }
  return tables;
}

void TableCodec::resize(size_t rows) {
  values_.resize(rows);
  left_.resize(rows);
  scratch_.resize(rows);
}

TimeSpan TableCodec::encode(const Table& table, std::span<const std::byte> rows, ByteWriter& out) {
  resize(rows.size() / table.row_size);
  out.put_text<uint8_t>(table.name);
  out.put(static_cast<uint32_t>(values_.size()));
  out.put(static_cast<uint8_t>(table.columns.size()));
  const std::vector<std::byte> varying = varying_bytes(table.row_size, rows);
  TimeSpan span;
  bool after_time = false;
  for (const Column& column : table.columns) {
    out.put_text<uint8_t>(column.name);
    out.put(column.type);
    const bool is_time = column.type == ColumnType::kTime;
    const bool is_constant =
        !is_time && std::all_of(&varying[column.offset], &varying[column.offset] + column.size,
                                [](std::byte byte) { return byte == std::byte{}; });
    gather(column, table.row_size, rows.data(), std::span(values_).first(is_constant ? 1 : values_.size()));
    if (is_time) {
      span.widen(span_of(values_));
      encode_column(values_, after_time ? Coding::kRelative : Coding::kDelta, left_, scratch_, out);
    } else if (is_constant) {
      encode_constant_column(values_[0], out);
    } else {
      encode_column(values_, choose_coding(values_), left_, scratch_, out);
    }
    after_time = is_time;
    values_.swap(left_);
  }
  return span;
}

void TableCodec::decode(const StoredTable& stored, const Table& table, std::span<std::byte> rows) {
  resize(stored.rows);
  for (size_t index = 0; index < stored.columns.size(); ++index) {
    const StoredColumn& column = stored.columns[index];
    const auto known = std::find_if(table.columns.begin(), table.columns.end(), [&](const Column& candidate) {
      return candidate.name == column.name && candidate.type == column.type;
    });
    const bool is_wanted =
        known != table.columns.end() && !(column.data.is_constant() && column.data.base == 0);
    const bool is_referred_to =
        index + 1 < stored.columns.size() && stored.columns[index + 1].data.coding == Coding::kRelative;
    if (!is_wanted && !is_referred_to) continue;
    if (column.data.is_constant()) {
      std::fill(values_.begin(), values_.end(), column.data.base);
    } else {
      decode_column(column.data, left_, values_);
    }
    if (is_wanted) scatter(*known, table.row_size, values_, rows.data());
    values_.swap(left_);
  }
}

}  // namespace gputap::store
