// Records as the plain tables of CSV, SQL and plugins. They follow from the schema, and docs/export.md lists
// them. Scripts rely on these names: add to them, never rename or remove one.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/timeline.h"
#include "gputap/plugin.h"
#include "schema/table.h"

namespace gputap::formats {

using Value = gputap_value_t;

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

struct FlatRow {
  // Text lasts as MergedRun::text does.
  Value value(const FlatColumn& column, analysis::MergedRun& run) const;

  const FlatTable& table;
  const std::byte* record;
};

// It points into `event`.
FlatRow flat_row(const analysis::Event& event);

using RowVisitor = std::function<void(const FlatRow&)>;
void for_each_description(const analysis::MergedRun& run, const RowVisitor& visit);
// Metadata, then events.
void for_each_row(analysis::Timeline& timeline, const RowVisitor& visit);

}  // namespace gputap::formats
