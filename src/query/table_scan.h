// The rows of one table, in their order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/columns.h"
#include "query/source.h"
#include "trace/scan.h"

namespace gputap::query {

// What a query allows of the columns kBegin and kEnd, with both limits.
struct TimeBounds {
  trace::Interval begin = trace::kAllTime;
  trace::Interval end = trace::kAllTime;
};

class TableScan {
 public:
  // It leaves out the rows that begin outside the bounds or end before them.
  TableScan(Source& source, const FlatTable& table, ColumnSet used, const TimeBounds& bounds,
            const trace::Progress& progress = {});
  TableScan(const TableScan&) = delete;
  TableScan& operator=(const TableScan&) = delete;
  ~TableScan() = default;

  // Whether there is another row.
  bool next();
  // The record, and behind it its Description where a column of the model is used.
  std::span<const std::byte> row() const {
    return {row_, table_.stored->row_size + (activities_ ? sizeof(Description) : 0)};
  }
  // Of a column that is used. Text lasts until the next call.
  tables::Value value(size_t column);
  // Of a column of text. Where two rows have the same, they have the same text.
  uint64_t text_key(size_t column) const;

 private:
  trace::Rewriting rewriting(trace::TableId events, ColumnSet used);
  template <class Record>
  void describe(std::byte* row);
  const std::byte* next_row();
  bool is_in_bounds() const;
  const Description& description() const;

  Source& source_;
  const FlatTable& table_;
  TimeBounds bounds_;
  bool is_bounded_;
  std::optional<trace::Join<Call>> calls_;
  std::optional<model::ActivityReader> activities_;

  // Rows come from the cursor, or else from the list.
  std::optional<trace::Cursor> cursor_;
  std::span<const std::byte> listed_;
  std::vector<Launch> unfinished_;

  const std::byte* row_ = nullptr;
  uint64_t rowid_ = 0;
  std::string text_;
};

}  // namespace gputap::query
