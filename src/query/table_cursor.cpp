#include "query/table_cursor.h"

#include <sqlite3.h>

#include <algorithm>

namespace gputap::query {
namespace {

// As a column of that kind takes it in a comparison. Absent where it stays of another kind.
std::optional<tables::Value> comparable(sqlite3_value* value, bool is_text) {
  const int type = is_text ? sqlite3_value_type(value) : sqlite3_value_numeric_type(value);
  if (type == SQLITE_NULL) return tables::Value{};
  if (type == SQLITE_BLOB || is_text != (type == SQLITE_TEXT)) return {};
  if (type == SQLITE_FLOAT) return tables::Value{GPUTAP_VALUE_REAL, {.real = sqlite3_value_double(value)}};
  if (type == SQLITE_INTEGER) return tables::number(static_cast<uint64_t>(sqlite3_value_int64(value)));
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  if (text == nullptr) throw std::bad_alloc();
  return tables::words(text);
}

}  // namespace

void TableCursor::start(TableUse& use, std::span<sqlite3_value* const> arguments) {
  use_ = &use;
  const Plan& plan = use.plan;
  const size_t key_count = arguments.size() - plan.bounds.size();
  is_at_end_ = !take_bounds(arguments.subspan(key_count));
  if (is_at_end_) return;
  if (std::exchange(use.was_read, true) || plan.is_grouped || plan.is_lookup) {
    open_index();
    is_at_end_ = !take_keys(arguments.first(key_count));
    if (is_at_end_) return;
  } else {
    reader_.reset();
  }
  rewind();
}

// These two say whether any row can match.
bool TableCursor::take_bounds(std::span<sqlite3_value* const> arguments) {
  bounds_ = {};
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::optional<tables::Value> value = comparable(arguments[at], false);
    if (!value) continue;
    if (value->type == GPUTAP_VALUE_ABSENT) return false;
    const auto time = static_cast<uint64_t>(std::max<int64_t>(sqlite3_value_int64(arguments[at]), 0));
    const Plan::Bound& bound = use_->plan.bounds[at];
    trace::Interval& allowed = bound.column == kBegin ? bounds_.begin : bounds_.end;
    if (bound.is_lower) allowed.begin = std::max(allowed.begin, time);
    if (bound.is_upper) allowed.end = std::min(allowed.end, time);
  }
  return true;
}

bool TableCursor::take_keys(std::span<sqlite3_value* const> arguments) {
  search_.keys.clear();
  search_.begin.reset();
  for (sqlite3_value* argument : arguments) {
    const ColumnCoder& key = index_->key(search_.keys.size());
    const std::optional<tables::Value> value = comparable(argument, key.is_text());
    // No number equals text. A number may equal a column's text, by rules that are left to SQLite.
    if (!value) return key.is_text();
    const std::optional<uint64_t> cell = key.find(*value);
    if (!cell) return false;
    search_.keys.push_back(*cell);
  }
  if (!use_->plan.has_literal_bounds) search_.begin = index_->begins_within(bounds_);
  return true;
}

void TableCursor::open_index() {
  const Plan& plan = use_->plan;
  std::list<Index>& indexes = use_->indexes;
  if (indexes.empty() || (plan.used & ~indexes.back().used()).any())
    indexes.emplace_back(source_, table_, plan.keys, plan.descending, plan.used,
                         plan.has_literal_bounds ? bounds_ : TimeBounds());
  scan_.reset();
  if (index_ != &indexes.back() || !reader_) reader_.emplace(indexes.back());
  index_ = &indexes.back();
}

void TableCursor::rewind() {
  used_ = use_->plan.used;
  reader_ ? reader_->start(search_) : void(scan_.emplace(source_, table_, used_, bounds_));
  rows_read_ = 0;
  next();
}

void TableCursor::next() {
  is_at_end_ = !(reader_ ? reader_->next() : scan_->next());
  ++rows_read_;
}

// SQLite does not say beforehand that it will ask for the rowid. The same rows are then read again.
void TableCursor::add_column(size_t column) {
  use_->plan.used.set(column);
  const uint64_t row = rows_read_;
  if (reader_) open_index();
  for (rewind(); rows_read_ < row;) next();
}

tables::Value TableCursor::value(size_t column) {
  if (!used_[column]) add_column(column);
  return reader_ ? reader_->value(column) : scan_->value(column);
}

}  // namespace gputap::query
