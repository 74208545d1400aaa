#include "import/own_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "import/numbers.h"

namespace gputap::formats {
namespace {

using Use = FlatColumn::Use;

const FlatColumn* column_named(const FlatTable& table, std::string_view name) {
  const std::string key = column_key(name);
  const auto found =
      std::ranges::find(table.columns, key, [](const auto& column) { return column_key(column.name); });
  return found != table.columns.end() ? &*found : nullptr;
}

// Files of the first release lack these.
bool was_added_later(const FlatTable& table, const FlatColumn& column) {
  static const std::map<std::string_view, std::string_view> first_added{{"kernels", "timing"},
                                                                        {"counters", "weight"},
                                                                        {"calls", "frame"},
                                                                        {"unfinished", "frame"},
                                                                        {"agents", "dies"},
                                                                        {"counter_samples", "dispatch"},
                                                                        {"run_end", "ending"},
                                                                        {"copies", "migration"},
                                                                        {"ranges", "details"},
                                                                        {"notices", "kind"},
                                                                        {"operators", "frame"},
                                                                        {"frames", "layer"},
                                                                        {"allocations", "total_bytes"},
                                                                        {"fills", "timing"}};
  const FlatColumn* first =
      first_added.contains(table.name) ? column_named(table, first_added.at(table.name)) : nullptr;
  return first != nullptr && &column >= first;
}

uint64_t parse_enum(const Column& field, std::string_view text) {
  const auto found = std::ranges::find(field.names, column_key(text), column_key);
  // Its name for a value that a later release added.
  if (found == field.names.end() && text == "unknown") return UINT8_MAX;
  if (found == field.names.end())
    throw std::runtime_error(fmt::format("\"{:.60}\" is no {}", text, field.name));
  return static_cast<uint64_t>(found - field.names.begin());
}

uint64_t parse_field(const Column& field, std::string_view text, bool has_decimal_comma,
                     TraceBuilder& trace) {
  if (field.type == ColumnType::kText) return trace.intern(text).id;
  if (field.type == ColumnType::kEnum) return parse_enum(field, text);
  if (is_absent(text)) return 0;
  if (field.type == ColumnType::kTime) return trace.time(parse_nanoseconds(text)).value;
  if (field.type == ColumnType::kReal)
    return std::bit_cast<uint64_t>(parse_real(text, has_decimal_comma).value_or(0));
  return parse_whole(text) + (field.type == ColumnType::kMaybe ? 1 : 0);
}

void set_field(const FlatColumn& column, std::string_view text, bool has_decimal_comma, std::byte* record,
               TraceBuilder& trace) {
  if (text.empty() || column.use > Use::kSymbol) return;
  const uint64_t bits = parse_field(*column.field, text, has_decimal_comma, trace);
  std::memcpy(record + column.field->offset, &bits, column.field->size);
}

// So that a table can be read without that of the processes.
void learn_process(const FlatColumn& column, std::string_view text, const std::byte* record,
                   TraceBuilder& trace) {
  if ((column.use != Use::kPid && column.use != Use::kRank) || is_absent(text)) return;
  uint32_t process = 0;
  std::memcpy(&process, record + column.field->offset, sizeof process);
  const auto number = static_cast<uint32_t>(parse_whole(text));
  if (column.use == Use::kPid) trace.process(process).pid = number;
  if (column.use == Use::kRank) trace.process(process).rank = number;
}

}  // namespace

const FlatTable* own_table_with(std::span<const std::string> header) {
  std::set<std::string> keys;
  for (const std::string& name : header) keys.insert(column_key(name));
  const auto is_there = [&](const FlatColumn& column) { return keys.contains(column_key(column.name)); };
  const FlatTable* best = nullptr;
  for (const FlatTable& table : flat_tables()) {
    const auto is_met = [&](const FlatColumn& column) {
      return column.use >= Use::kSymbol || is_there(column) || was_added_later(table, column);
    };
    if (std::ranges::all_of(table.columns, is_met) &&
        (best == nullptr ||
         std::ranges::count_if(table.columns, is_there) > std::ranges::count_if(best->columns, is_there)))
      best = &table;
  }
  return best;
}

const FlatTable* own_table_named(std::string_view name) {
  const auto found = std::ranges::find(flat_tables(), name, &FlatTable::name);
  return found != flat_tables().end() ? &*found : nullptr;
}

void set_own_field(const FlatColumn& column, std::string_view text, std::byte* record, TraceBuilder& trace) {
  set_field(column, text, false, record, trace);
}

void add_own_record(const FlatTable& table, const std::byte* record, TraceBuilder& trace) {
  const auto add = [&]<class Record>(std::type_identity<Record> /*type*/) {
    static_assert(sizeof(Record) <= sizeof(OwnRecord));
    if (table.stored->name != Record::kTable) return false;
    Record typed;
    std::memcpy(&typed, record, sizeof typed);
    trace.add(typed);
    return true;
  };
  if (!Events::any(add)) Metadata::any(add);
}

void import_own_table(const FlatTable& table, Rows& rows, TraceBuilder& trace) {
  // In the table's order, so that a symbol replaces its name, and a pid finds its process.
  std::vector<std::pair<const FlatColumn*, size_t>> columns;
  for (size_t cell = 0; cell < rows.header().size(); ++cell) {
    if (const FlatColumn* column = column_named(table, rows.header()[cell]))
      columns.emplace_back(column, cell);
  }
  std::ranges::sort(columns);
  bool is_empty = true;
  for_each_of(rows, trace, [&] {
    is_empty = false;
    const auto surplus = rows.cells().subspan(std::min(rows.header().size(), rows.cells().size()));
    if (!std::ranges::all_of(surplus, &std::string_view::empty))
      throw Unreadable("it has more cells than the header");
    OwnRecord record{};
    for (const auto& [column, cell] : columns) {
      const std::string_view text = cell < rows.cells().size() ? rows.cells()[cell] : "";
      set_field(*column, text, rows.has_decimal_comma(), record.data(), trace);
      learn_process(*column, text, record.data(), trace);
    }
    add_own_record(table, record.data(), trace);
  });
  if (rows.is_cut_short() || (is_empty && table.stored->name == RunEnd::kTable)) trace.mark_cut_short();
}

}  // namespace gputap::formats
