// How one use of a table in a statement is read. SQLite checks every constraint again, so a plan may give
// more rows than match, and its comparisons need not be SQL's own.
#pragma once

#include <vector>

#include "query/columns.h"

struct sqlite3_index_info;

namespace gputap::query {

struct Plan {
  struct Bound {
    size_t column = 0;
    bool is_lower = false;
    bool is_upper = false;
  };

  ColumnSet used;
  // The filter's arguments are first the values that the keys must have, unless it is grouped, and then
  // these.
  std::vector<Bound> bounds;
  std::vector<size_t> keys;
  // All the rows come, in the order of the keys.
  bool is_grouped = false;
  // Of those, a bit for each key.
  uint64_t descending = 0;
  // Some of the keys' values come from another table.
  bool is_lookup = false;
  bool has_literal_bounds = true;
};

// Answers xBestIndex. `are_times_ordered` is whether SQL sees the times in the trace's order.
Plan make_plan(const FlatTable& table, bool are_times_ordered, sqlite3_index_info& info);

}  // namespace gputap::query
