#pragma once

#include <span>
#include <vector>

#include "trace/row_finder.h"

namespace gputap::trace {

// Finds what a kernel communicates, for one thread. A kernel that is in a slice has all its rows.
class KernelCollectives {
 public:
  explicit KernelCollectives(const Trace& trace) : finder_(trace, kTableId<Collective>) {}

  // Valid until the next call.
  std::span<const Collective* const> of(JoinKey call, uint64_t graph_node) {
    rows_.clear();
    found_.clear();
    finder_.find_all(call, rows_);
    for (const std::byte* row : rows_) {
      if (row_as<Collective>(row).graph_node == graph_node) found_.push_back(&row_as<Collective>(row));
    }
    return found_;
  }

 private:
  RowFinder finder_;
  std::vector<const std::byte*> rows_;
  std::vector<const Collective*> found_;
};

}  // namespace gputap::trace
