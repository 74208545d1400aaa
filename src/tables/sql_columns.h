// The plain tables' columns, as `create table` lists them.
#pragma once

#include <string>
#include <string_view>

#include "schema/flat_tables.h"

namespace gputap::tables {

inline std::string declare_column(std::string_view name, gputap_value_type_t type) {
  const char* word = type == GPUTAP_VALUE_TEXT ? "text" : type == GPUTAP_VALUE_REAL ? "real" : "integer";
  return '"' + std::string(name) + "\" " + word;
}

inline std::string declare_columns(const FlatTable& table) {
  std::string all;
  for (const FlatColumn& column : table.columns)
    all.append(all.empty() ? "" : ", ") += declare_column(column.name, column.type);
  return all;
}

}  // namespace gputap::tables
