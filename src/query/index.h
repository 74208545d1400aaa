// The used columns of a table, sorted by some of them and then in the table's order. SQLite makes no
// automatic index for a virtual table, and this takes its place. It also gives GROUP BY its rows in groups.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "query/column_coder.h"
#include "tables/sorted_rows.h"

namespace gputap::query {

class Index {
 public:
  // The rows that a reader gives, which may be more than were asked for.
  struct Search {
    // Their first cells.
    std::vector<uint64_t> keys;
    // The cell after those, where they are all the keys.
    std::optional<trace::Interval> begin;
  };

  class Reader {
   public:
    explicit Reader(const Index& index) : index_(index), rows_(index.rows_) {}

    // `search` must last while rows are read.
    void start(Search& search);
    // Whether there is another row.
    bool next();
    // Text lasts as long as the index.
    tables::Value value(size_t column) const {
      const size_t cell = index_.cell_of_column_[column];
      return index_.coders_[cell].value(row_[cell]);
    }

   private:
    const Index& index_;
    tables::SortedRows::Reader rows_;
    const Search* search_ = nullptr;
    const uint64_t* row_ = nullptr;
  };

  Index(Source& source, const FlatTable& table, std::span<const size_t> keys, uint64_t descending,
        ColumnSet used, const TimeBounds& bounds);

  ColumnSet used() const { return used_; }
  const ColumnCoder& key(size_t number) const { return coders_[number]; }
  // For a Search with all the keys. Absent where the index does not have the rows' begins.
  std::optional<trace::Interval> begins_within(const TimeBounds& bounds) const;

 private:
  std::vector<tables::SortedRows::Ranks> ranks_of_keys();
  void note_duration(TableScan& scan);

  ColumnSet used_;
  size_t key_count_;
  // One for each cell.
  std::vector<ColumnCoder> coders_;
  std::array<uint8_t, ColumnSet().size()> cell_of_column_{};
  bool has_begins_ = false;
  // The most by which any row's end follows its begin, and by which it precedes it in a damaged file.
  uint64_t longest_ns_ = 0;
  uint64_t most_reversed_ns_ = 0;
  tables::SortedRows rows_;
};

}  // namespace gputap::query
