// The one way from a key to its row. It is exact, whatever the order of the rows and the size of the cache.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "trace/trace.h"

namespace gputap::trace {

// For one thread. It also finds rows that the slice leaves out.
class RowFinder {
 public:
  RowFinder(const Trace& trace, TableId table) : trace_(trace), table_(table) {}

  // Of several rows with that key, the first in Order. Null where there is none. Valid until the next call.
  const std::byte* find(JoinKey key);
  // Adds all that have it to `rows`. They are valid until the next call.
  void find_all(JoinKey key, std::vector<const std::byte*>& rows);

 private:
  struct KeyedRows;

  struct Candidate {
    std::shared_ptr<const KeyedRows> rows;
    // Where the last search ended.
    size_t hint = 0;
  };

  // Keys of one process and back end that all lie in the same few chunks.
  struct Window {
    IdRange ids;
    std::vector<Candidate> candidates;
    bool was_released = false;
  };

  void release_windows();
  // False where no row can have that key.
  bool look_at(JoinKey key);
  void move_window(JoinKey key);
  std::shared_ptr<const KeyedRows> keyed_rows(const Chunk& chunk) const;

  const Trace& trace_;
  TableId table_;
  std::map<std::pair<uint32_t, Backend>, Window> windows_;
  Window* window_ = nullptr;
  // By the windows that were never released.
  size_t held_bytes_ = 0;
};

}  // namespace gputap::trace
