// Which rows a Selection keeps.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace gputap::trace {

// Events are kept whole or not at all. The window keeps what overlaps it. A range keeps what its process
// began while it was open, and the device work of those calls, whenever that ran. An inspection is
// kept with all its parts.
class Slice {
 public:
  // It needs only the trace's metadata.
  Slice(const Trace& trace, const Selection& selection);

  // These two are called once, in this order, when the trace is indexed.
  void narrow_to_range(std::string_view name);
  void cut(std::vector<Inspection>& inspections, std::vector<Attachment>& attachments);

  // Whether a block may hold anything of the window. `shift_ns` is its file's.
  bool needs(const store::BlockHeader& header, uint64_t shift_ns) const;

  Interval window() const { return window_; }

  bool is_in_window(const auto& record) const {
    const uint64_t begin = begin_of(record);
    return begin != 0 && begin < window_.end && (begin >= window_.begin || end_of(record) > window_.begin);
  }

  bool keeps(const Allocation& allocation) const;
  void filter(TableId table, std::vector<Rows::Entry>& rows) const;

 private:
  class Test;

  const Trace& trace_;
  Interval window_;
  // By process: in order, and apart. Empty where no range is chosen.
  std::map<uint32_t, std::vector<Interval>> ranges_;
  std::set<InspectionKey> inspections_;
  // The parts of those in the window may lie outside it.
  Interval inspected_ = kNoTime;
};

}  // namespace gputap::trace
