#pragma once

#include "trace/row_finder.h"
#include "trace/slice.h"

namespace gputap::trace {

// Finds rows by their keys, for one thread. Of calls that share a correlation, as HIP's and HSA's beneath it,
// the first is the program's own.
template <Joinable Record>
class Join {
 public:
  explicit Join(const Trace& trace) : slice_(trace.slice()), finder_(trace, kTableId<Record>) {}

  // Null where the trace has none. Valid until the next call.
  const Record* find(JoinKey key) {
    const auto* found = reinterpret_cast<const Record*>(finder_.find(key));
    return found != nullptr && (slice_ == nullptr || slice_->is_in_window(*found)) ? found : nullptr;
  }

 private:
  const Slice* slice_;
  RowFinder finder_;
};

}  // namespace gputap::trace
