// The collectives of one thread's open call. Nearly every call returns at once, and they are then not
// written.
#pragma once

#include <vector>

#include "base/system.h"
#include "record/output.h"

namespace gputap::record {

class BlockedCalls {
 public:
  void add(const BlockedCollective& collective) {
    // The message that the last call had returned may have been lost.
    if (!open_.empty() && open_[0].begin != collective.begin) clear();
    if (open_.size() < kMostInGroup) open_.push_back(collective);
  }

  void clear() {
    open_.clear();
    written_ns_ = 0;
  }

  // Again each second, so that a flight recorder has them too.
  void write(Time now, Output& out) {
    if (open_.empty() ||
        now.value < (written_ns_ != 0 ? written_ns_ + kSecond : open_[0].begin.value + kSecond / 2))
      return;
    written_ns_ = now.value;
    for (BlockedCollective& each : open_) {
      each.end = now;
      out.add(each);
    }
  }

  void visit_texts(const TextVisitor& visit) const {
    for (const BlockedCollective& each : open_) visit(each.name);
  }

 private:
  // A send and a receive for each rank of the largest jobs.
  static constexpr size_t kMostInGroup = size_t{1} << 19;

  std::vector<BlockedCollective> open_;
  uint64_t written_ns_ = 0;
};

}  // namespace gputap::record
