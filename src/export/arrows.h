// Ties each call to the work that it launched. A viewer needs a call to name its arrows before their ends are
// seen, so the work is listed first.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "export/layout.h"
#include "tables/sorted_rows.h"

namespace gputap::formats {

// Calls and work come in order of time.
class Arrows {
 public:
  explicit Arrows(const EventStream& events);

  // Sets the call's flow.
  void start(const Call& call, Placed& placed);
  // Sets the flow, operation and launch of some work.
  void end(const trace::JoinKey& call, Placed& work);

 private:
  struct PendingCall {
    uint64_t begin = 0;
    uint64_t operation = 0;
    Flow next;
    uint64_t work_left = 0;
  };

  // The key of its call, and its begin.
  tables::SortedRows work_;
  tables::SortedRows::Reader reader_{work_};
  // Those with work still to come.
  boost::unordered_flat_map<std::pair<uint64_t, uint64_t>, PendingCall> pending_;
  uint64_t arrow_count_ = 0;
};

}  // namespace gputap::formats
