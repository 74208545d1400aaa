// Records as the plain tables of CSV, SQL and plugins. They follow from the schema, and docs/export.md lists
// them. Scripts rely on these names: add to them, never rename or remove one.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "gputap/plugin.h"
#include "schema/table.h"

namespace gputap {

struct FlatColumn {
  // What it makes of its field.
  enum class Use { kField, kDemangled, kSymbol, kDuration, kPid, kRank };

  std::string name;
  gputap_value_type_t type{};
  Use use{};
  const Column* field = nullptr;
};

struct FlatTable {
  std::string name;
  // Its place in flat_tables().
  size_t index = 0;
  const Table* stored = nullptr;
  bool holds_events = false;
  std::vector<FlatColumn> columns;
};

std::span<const FlatTable> flat_tables();
// Null for the records that only gputap needs.
const FlatTable* flat_table_of(const Table& stored);

template <class Record>
const FlatTable& flat_table_of() {
  static const FlatTable* const table = flat_table_of(table_of<Record>());
  return *table;
}

}  // namespace gputap
