// Reads the rows of some tables, merged in Order.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "trace/trace.h"

namespace gputap::trace {

struct Extent {
  // Rows that touch it are read whole. Rows without a time are at 0.
  Interval time = kAllTime;
  // Empty for all.
  std::vector<uint32_t> files;
};

// In the order of the files.
std::vector<const Chunk*> chunks_in(const Trace& trace, std::span<const TableId> tables,
                                    const Extent& extent);

// Has a cursor give copies of one table's rows, which `change` may write to, as to the `extra_bytes` behind
// each. It gets a whole chunk at a time, so its joins stay in one file, however many are merged.
struct Rewriting {
  TableId table = 0;
  std::function<void(std::byte* row)> change;
  size_t extra_bytes = 0;
  // Where it is given, a chunk that has no such row is not copied.
  std::function<bool(const std::byte* row)> needs_change;
};

// For one thread.
class Cursor {
 public:
  Cursor(const Trace& trace, std::span<const TableId> tables, const Extent& extent, Progress progress = {},
         Rewriting rewriting = {});

  // Has other threads decode the next few chunks, for a reader that leaves a core free.
  void read_ahead() { reads_ahead_ = true; }

  // Moves to the next row, which stays valid until the next call. Null at the end.
  const std::byte* next();
  TableId table() const { return open_[0]->table; }

 private:
  // A chunk that is being read.
  struct Run {
    const Rows::Entry* at = nullptr;
    const Rows::Entry* end = nullptr;
    TableId table = 0;
    // Its place in `chunks_`.
    size_t number = 0;
    std::shared_ptr<const Rows> rows;
    // Where too many chunks overlap, it waits in the scratch file: from where, to where, and what has been
    // read.
    uint64_t spill_begin = 0;
    uint64_t spill_end = 0;
    uint64_t spill_at = 0;
  };

  static bool precedes(const Run& a, const Run& b);
  const std::byte* advance();
  void open_next();
  std::shared_ptr<const Rows> next_rows();
  bool rewrites(TableId table) const { return rewriting_.change && table == rewriting_.table; }
  size_t row_size(TableId table) const;
  std::shared_ptr<const Rows> rewritten(const Rows& rows) const;
  void spill(Run& run);
  void read_spilled(Run& run);
  void finish_first();
  void sink_first();

  const Trace& trace_;
  Interval time_;
  Progress progress_;
  Rewriting rewriting_;
  // By their begin. Those from `opened_` on are still to come.
  std::vector<const Chunk*> chunks_;
  size_t opened_ = 0;
  // A heap, whose first is at the current row.
  std::vector<std::unique_ptr<Run>> open_;
  size_t held_bytes_ = 0;
  ScratchFile scratch_;
  bool reads_ahead_ = false;
  // The rows of the chunks from `opened_` on.
  std::deque<std::future<std::shared_ptr<const Rows>>> ahead_;
};

// Calls `visit(record)` if it is of one of those tables.
template <class... Records>
void visit_row(TableId table, const std::byte* row, auto&& visit) {
  (void)((table == kTableId<Records> && (visit(row_as<Records>(row)), true)) || ...);
}

// Calls `visit(record)` for each row of those tables, in Order.
template <class... Records>
void scan(const Trace& trace, const Extent& extent, auto&& visit, Progress progress = {}) {
  Cursor cursor(trace, std::array{kTableId<Records>...}, extent, std::move(progress));
  while (const std::byte* row = cursor.next()) visit_row<Records...>(cursor.table(), row, visit);
}

// Calls `visit(record, file)` for one file after another, which spares merging them.
template <class... Records>
void scan_by_file(const Trace& trace, auto&& visit, const Progress& progress = {}) {
  for (uint32_t file = 0; file < trace.files().size(); ++file) {
    scan<Records...>(
        trace, {.files = {file}}, [&](const auto& record) { visit(record, file); },
        part_of(progress, file, trace.files().size()));
  }
}

// Calls `visit(record)` for the whole trace, block by block. It is quicker where the order does not matter.
template <class... Records>
void for_each_row(const Trace& trace, auto&& visit) {
  for (const Chunk* chunk : chunks_in(trace, std::array{kTableId<Records>...}, {})) {
    const std::shared_ptr<const Rows> rows = trace.rows(*chunk);
    for (const Rows::Entry& entry : rows->sorted) visit_row<Records...>(chunk->table, entry.row, visit);
  }
}

}  // namespace gputap::trace
