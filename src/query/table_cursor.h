// Reads a table by a plan: from the trace where it is read once, and else from an index.
#pragma once

#include <list>
#include <optional>
#include <span>

#include "query/index.h"
#include "query/plan.h"

struct sqlite3_value;

namespace gputap::query {

// It lasts for a statement. A subquery opens a new cursor each time that it runs.
struct TableUse {
  Plan plan;
  bool was_read = false;
  // The last is in use. SQLite may still hold the text of the others.
  std::list<Index> indexes;
};

class TableCursor {
 public:
  TableCursor(Source& source, const FlatTable& table) : source_(source), table_(table) {}

  // Goes to the first row.
  void start(TableUse& use, std::span<sqlite3_value* const> arguments);
  void next();
  bool is_at_end() const { return is_at_end_; }

  tables::Value value(size_t column);
  // Whether that text lasts for the statement, and not only until the next call.
  bool is_text_kept() const { return reader_.has_value(); }

 private:
  bool take_bounds(std::span<sqlite3_value* const> arguments);
  bool take_keys(std::span<sqlite3_value* const> arguments);
  void open_index();
  void rewind();
  void add_column(size_t column);

  Source& source_;
  const FlatTable& table_;
  TableUse* use_ = nullptr;
  ColumnSet used_;
  TimeBounds bounds_;
  Index::Search search_;
  // One of these two is read.
  std::optional<TableScan> scan_;
  std::optional<Index::Reader> reader_;
  const Index* index_ = nullptr;
  uint64_t rows_read_ = 0;
  bool is_at_end_ = true;
};

}  // namespace gputap::query
