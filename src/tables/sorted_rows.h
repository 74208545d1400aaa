// A stable sort of rows of 64-bit cells, which goes to disk past a budget, and can then be searched.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "trace/cache.h"
#include "trace/scratch_file.h"

namespace gputap::tables {

// For one thread. All rows are added, then `finish` is called, and then they are read.
class SortedRows {
  struct Page;

 public:
  using Cells = std::span<const uint64_t>;
  // Where a key's cells are codes, this gives each one's place in the order. More codes may come between two
  // calls. Empty where the cells sort as they are.
  using Ranks = std::function<std::span<const uint32_t>()>;

  class Reader {
   public:
    explicit Reader(const SortedRows& rows) : rows_(rows) {}

    // Goes to the first row that does not begin with less. `cells` may hold all the keys and one more, if
    // rows with equal keys were added in its order.
    void seek(Cells cells);
    // Null at the end. Valid until the next call.
    const uint64_t* next();

   private:
    void load(size_t page);

    const SortedRows& rows_;
    size_t page_ = SIZE_MAX;
    std::shared_ptr<const Page> held_;
    Cells cells_;
    size_t at_ = 0;
  };

  // A row begins with its keys. `descending` has a bit for each, from the lowest.
  SortedRows(size_t width, std::vector<Ranks> keys, size_t budget_bytes, uint64_t descending = 0);

  void add(Cells row);
  void finish();

 private:
  // A sorted part of the rows, in the file of runs.
  struct Run {
    uint64_t offset = 0;
    uint64_t end = 0;
    std::vector<uint64_t> cells;
    size_t at = 0;
  };

  uint64_t rank(const uint64_t* row, size_t cell) const {
    return (ranks_[cell].empty() ? row[cell] : ranks_[cell][row[cell]]) ^ (0 - (descending_ >> cell & 1));
  }
  // By their first `count` cells.
  int compare(const uint64_t* a, const uint64_t* b, size_t count) const;
  size_t page_count() const { return firsts_.size() / ranks_.size(); }
  void sort();
  void sort_by_byte(size_t key, unsigned shift);
  void spill();
  bool refill(Run& run) const;
  void merge();
  void note_pages();

  size_t width_;
  std::vector<Ranks> keys_;
  uint64_t descending_;
  // One for each cell that can be searched.
  std::vector<std::span<const uint32_t>> ranks_;
  size_t page_cells_;
  size_t run_cells_;
  std::vector<uint64_t> cells_;
  std::vector<uint64_t> spare_;
  trace::ScratchFile runs_file_;
  std::vector<Run> runs_;

  // The result is in `cells_` where that could hold it all, and else in this.
  trace::ScratchFile file_;
  size_t cell_count_ = 0;
  // The cells that can be searched, of each page's first row.
  std::vector<uint64_t> firsts_;
  mutable trace::Cache pages_;
};

}  // namespace gputap::tables
