// A table's columns by their numbers: its plain ones, then the model's, and apart from them the rowid.
#pragma once

#include <bitset>

#include "tables/model_columns.h"

namespace gputap::query {

using tables::Description;
using tables::model_columns_of;
using tables::ModelColumn;

using ColumnSet = std::bitset<64>;

// It counts a table's rows from 1, in their order.
inline constexpr size_t kRowid = 63;
// Of a table of events: `begin_ns` or `time_ns`, by which its rows are in order, and `end_ns` if it has one.
inline constexpr size_t kBegin = 0;
inline constexpr size_t kEnd = 1;

inline const ModelColumn& model_column(const FlatTable& table, size_t column) {
  return model_columns_of(table)[column - table.columns.size()];
}

inline gputap_value_type_t type_of(const FlatTable& table, size_t column) {
  if (column == kRowid) return GPUTAP_VALUE_UNSIGNED;
  return column < table.columns.size() ? table.columns[column].type : model_column(table, column).type;
}

inline bool is_time(const FlatTable& table, size_t column) {
  return table.holds_events && column <= kEnd && table.columns[column].field->type == ColumnType::kTime;
}

}  // namespace gputap::query
