#include "query/table_scan.h"

#include <algorithm>
#include <array>
#include <functional>

namespace gputap::query {

TableScan::TableScan(Source& source, const FlatTable& table, ColumnSet used, const TimeBounds& bounds,
                     const trace::Progress& progress)
    : source_(source),
      table_(table),
      bounds_(bounds),
      is_bounded_(bounds.begin != trace::kAllTime || bounds.end.begin != 0) {
  if (!table.holds_events) {
    listed_ = tables::metadata_rows(source.trace(), table);
  } else if (table.stored == &table_of<Launch>()) {
    unfinished_ = source.trace().unfinished();
    listed_ = std::as_bytes(std::span(unfinished_));
  } else {
    const auto events = static_cast<trace::TableId>(table.stored - &stored_tables()[Metadata::kSize]);
    trace::Extent extent{{0, bounds.begin.end}};
    // A rowid counts all the rows before it.
    if (!used[kRowid]) extent.time.begin = std::max(bounds.begin.begin, bounds.end.begin);
    cursor_.emplace(source.trace(), std::array{events}, extent, progress, rewriting(events, used));
  }
}

trace::Rewriting TableScan::rewriting(trace::TableId events, ColumnSet used) {
  const auto thread = std::ranges::find(table_.columns, "thread", &FlatColumn::name) - table_.columns.begin();
  if (events == trace::kTableId<Dispatch> && used[static_cast<size_t>(thread)])
    calls_.emplace(source_.trace());
  if ((used.reset(kRowid) >> table_.columns.size()).any()) activities_.emplace(source_.model());
  if (!calls_ && !activities_) return {};
  const auto change = events == trace::kTableId<Dispatch>     ? &TableScan::describe<Dispatch>
                      : events == trace::kTableId<Call>       ? &TableScan::describe<Call>
                      : events == trace::kTableId<Allocation> ? &TableScan::describe<Allocation>
                      : events == trace::kTableId<Copy>       ? &TableScan::describe<Copy>
                                                              : &TableScan::describe<Fill>;
  return {events, std::bind_front(change, this), activities_ ? sizeof(Description) : 0};
}

template <class Record>
void TableScan::describe(std::byte* row) {
  auto& record = *reinterpret_cast<Record*>(row);
  if constexpr (std::is_same_v<Record, Dispatch>) {
    if (calls_) tables::find_thread(record, *calls_);
  }
  if (activities_)
    new (row + sizeof record)
        Description(source_.model(), source_.arithmetic(), activities_->describe(record));
}

const std::byte* TableScan::next_row() {
  if (cursor_) return cursor_->next();
  if (listed_.empty()) return nullptr;
  return std::exchange(listed_, listed_.subspan(table_.stored->row_size)).data();
}

bool TableScan::is_in_bounds() const {
  const auto time = [&](size_t column) {
    return tables::FlatRow{table_, row_}.bits_of(*table_.columns[column].field);
  };
  return bounds_.begin.touches({time(kBegin), time(kBegin)}) &&
         (bounds_.end.begin == 0 || time(kEnd) >= bounds_.end.begin);
}

bool TableScan::next() {
  do {
    row_ = next_row();
    ++rowid_;
  } while (row_ != nullptr && is_bounded_ && !is_in_bounds());
  return row_ != nullptr;
}

const Description& TableScan::description() const {
  return trace::row_as<Description>(row_ + table_.stored->row_size);
}

uint64_t TableScan::text_key(size_t column) const {
  if (column >= table_.columns.size())
    return model_column(table_, column).bits(source_.model(), description());
  return tables::FlatRow{table_, row_}.bits_of(*table_.columns[column].field);
}

tables::Value TableScan::value(size_t column) {
  if (column < table_.columns.size()) {
    source_.texts().trim();
    return tables::FlatRow{table_, row_}.value(table_.columns[column], source_.texts());
  }
  if (column == kRowid) return tables::number(rowid_);
  return model_column(table_, column).value(source_.model(), description(), text_);
}

}  // namespace gputap::query
