// The plain tables' columns, as `create table` lists them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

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

// A join can give two columns one name, and of two equal keys a reader keeps one.
inline std::vector<std::string> distinct_names(std::vector<std::string> names) {
  std::set<std::string> taken;
  for (std::string& name : names) {
    const std::string wanted = name + ':';
    for (int number = 2; !taken.insert(name).second; ++number) name = wanted + std::to_string(number);
  }
  return names;
}

}  // namespace gputap::tables
