#include "tables/flat_row.h"

#include <algorithm>
#include <bit>

namespace gputap::tables {
namespace {

Value field_value(const Column& field, uint64_t bits, Texts& texts) {
  switch (field.type) {
    case ColumnType::kUnsigned:
      return number(bits);
    case ColumnType::kSigned:
      return {GPUTAP_VALUE_SIGNED, {.signed_number = static_cast<int32_t>(bits)}};
    case ColumnType::kMaybe:
      return bits != 0 ? number(bits - 1) : Value{};
    case ColumnType::kTime:
      return bits != 0 ? number(bits) : Value{};
    case ColumnType::kText:
      return bits != 0 ? words(texts.text({static_cast<uint32_t>(bits)}).c_str()) : Value{};
    // NOLINTNEXTLINE: the names are literals, so they end in NUL
    case ColumnType::kEnum:
      return words(name_at(field.names, bits).data());
    case ColumnType::kReal:
      return {GPUTAP_VALUE_REAL, {.real = std::bit_cast<double>(bits)}};
  }
  return {};
}

}  // namespace

Value FlatRow::value(const FlatColumn& column, Texts& texts) const {
  using Use = FlatColumn::Use;
  const uint64_t bits = bits_of(*column.field);
  const auto id = static_cast<uint32_t>(bits);
  switch (column.use) {
    case Use::kField:
      return field_value(*column.field, bits, texts);
    case Use::kDemangled:
      return words(texts.demangled({id}).c_str());
    case Use::kSymbol:
      return texts.trace().string({id}).starts_with("_Z") ? words(texts.text({id}).c_str()) : Value{};
    case Use::kDuration: {
      const uint64_t begin = bits_of(table.stored->columns[0]);
      return begin != 0 && bits != 0 ? number(bits - std::min(begin, bits)) : Value{};
    }
    case Use::kPid: {
      const uint32_t pid = texts.trace().process(id).pid;
      return pid != 0 ? number(pid) : Value{};
    }
    case Use::kRank: {
      const Maybe32 rank = texts.trace().process(id).rank;
      return rank ? number(*rank) : Value{};
    }
  }
  return {};
}

std::span<const std::byte> metadata_rows(const trace::Trace& trace, const FlatTable& table) {
  std::span<const std::byte> rows;
  Metadata::any([&]<class Record>(std::type_identity<Record> /*type*/) {
    if (table.stored == &table_of<Record>()) rows = std::as_bytes(std::span(trace.all<Record>()));
    return false;
  });
  return rows;
}

void for_each_description(const trace::Trace& trace, const RowVisitor& visit) {
  for (const Table& stored : stored_tables().first(Metadata::kSize)) {
    const FlatTable* table = flat_table_of(stored);
    if (table == nullptr) continue;
    const std::span<const std::byte> rows = metadata_rows(trace, *table);
    for (size_t at = 0; at < rows.size(); at += stored.row_size) visit({*table, &rows[at]});
  }
}

void find_thread(Dispatch& kernel, trace::Join<Call>& calls) {
  if (kernel.thread != 0) return;
  if (const Call* call = calls.find(trace::call_key(kernel))) kernel.thread = call->thread;
}

}  // namespace gputap::tables
