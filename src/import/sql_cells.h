// Reads a database whose tables and columns differ between releases.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/sqlite/sqlite.h"
#include "base/words.h"
#include "import/launch_shape.h"
#include "import/trace_builder.h"
#include "import/unreadable.h"

namespace gputap::formats {

class SqlCell {
 public:
  SqlCell() = default;
  explicit SqlCell(gputap_value_t value) : value_(value) {}

  explicit operator bool() const { return value_.type != GPUTAP_VALUE_ABSENT; }

  // 0 where it is absent or empty. Throws Unreadable for anything else but a whole number.
  int64_t whole() const {
    return value_.type == GPUTAP_VALUE_SIGNED ? value_.as.signed_number : zero_if_empty();
  }
  uint64_t bits() const { return static_cast<uint64_t>(whole()); }
  uint32_t bits32() const { return static_cast<uint32_t>(whole()); }
  Maybe64 count() const {
    return value_.type == GPUTAP_VALUE_SIGNED && whole() >= 0 ? Maybe64(bits()) : Maybe64();
  }
  Maybe32 count32() const {
    return count().value_or(UINT64_MAX) < UINT32_MAX ? Maybe32(bits32()) : Maybe32();
  }
  // It lasts as long as its row.
  std::string_view text() const { return value_.type == GPUTAP_VALUE_TEXT ? value_.as.text : ""; }

 private:
  [[gnu::noinline]] int64_t zero_if_empty() const {
    if (value_.type == GPUTAP_VALUE_REAL || !text().empty())
      throw Unreadable("it has something else where a whole number belongs");
    return 0;
  }

  gputap_value_t value_{};
};

inline ThreeCounts three_counts_at(std::span<const SqlCell> cells, size_t first) {
  return {cells[first].count32(), cells[first + 1].count32(), cells[first + 2].count32()};
}

// The column in quotes, or "null" where the table lacks it.
inline std::string column_or_null(const Database& database, const std::string& table,
                                  std::string_view column) {
  const std::vector<std::string> names = database.prepare("select * from " + table).column_names();
  const bool has_it =
      std::ranges::any_of(names, [&](const std::string& each) { return equal_but_for_case(each, column); });
  return has_it ? fmt::format("\"{}\"", column) : "null";
}

// Calls `visit(cells)` for each row of a query. One that is unreadable counts as lost from `table`.
template <size_t Count>
void for_each_selected(Statement query, std::string_view table, TraceBuilder& trace, const auto& visit) {
  std::array<SqlCell, Count> cells;
  for (uint64_t row = 1; query.step(); ++row) {
    for (size_t column = 0; column < Count; ++column) cells[column] = SqlCell(query.value(column));
    try {
      visit(cells);
    } catch (const Unreadable& error) {
      trace.lose_unreadable(fmt::format("row {} of {}: {}", row, table, error.what()));
    }
  }
}

// The same for `Count` columns, with blanks between them, of a table that may be missing.
template <size_t Count>
void for_each_in_table(const Database& database, const std::string& table, std::string_view columns,
                       TraceBuilder& trace, const auto& visit) {
  if (!database.has_table(table)) return;
  std::string list;
  for (const std::string_view column : split(columns, " "))
    list.append(list.empty() ? "" : ", ") += column_or_null(database, table, column);
  for_each_selected<Count>(database.prepare(fmt::format("select {} from {}", list, table)), table, trace,
                           visit);
}

}  // namespace gputap::formats
