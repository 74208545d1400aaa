// The unit of indexing and decoding: one table of one block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "store/trace_file.h"
#include "trace/event_tables.h"
#include "trace/interval.h"

namespace gputap::trace {

// The least and greatest id of one process and back end.
struct IdRange {
  // Of the same owner. 0 is no id, and wraps round to the greatest.
  void widen(uint64_t other_low, uint64_t other_high) {
    low.id = std::min(low.id - 1, other_low - 1) + 1;
    high = std::max(high, other_high);
  }

  JoinKey low;
  uint64_t high = 0;
};

struct Chunk {
  // Takes in rows of one process and back end. Rows without a time make it begin at 0.
  void cover(Interval rows_time, const IdRange& rows_ids);

  TableId table = 0;
  uint32_t file = 0;
  // Null where its rows were sorted into the scratch file.
  const store::Block* block = nullptr;
  // Its place among the block's tables, or its offset in that file.
  uint64_t place = 0;
  uint32_t rows = 0;
  Interval time = kNoTime;
  // One for each process that has rows in it, with `high` 0 where they have no ids.
  std::vector<IdRange> ids;
};

// A chunk, decoded.
struct Rows {
  struct Entry {
    uint64_t begin = 0;
    const std::byte* row = nullptr;
  };

  size_t size_in_bytes() const { return bytes.size() + sizeof(Entry) * sorted.size(); }

  std::vector<std::byte> bytes;
  // Those that the slice keeps, in Order.
  std::vector<Entry> sorted;
};

// Fills `sorted` with all of `bytes`.
void sort_rows(TableId table, Rows& rows);

// The chunks of a block of events, with its file's own times and processes. None where it is damaged.
std::vector<Chunk> index_block(const store::TraceFile& file, const store::Block& block);

}  // namespace gputap::trace
