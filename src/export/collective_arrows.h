// Ties the kernels of one collective together, across its ranks.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "export/layout.h"
#include "model/communicators.h"
#include "trace/kernel_collectives.h"

namespace gputap::formats {

// Kernels come in order of time.
class CollectiveArrows {
 public:
  explicit CollectiveArrows(const trace::Trace& trace) : groups_(trace), kinds_(trace), rows_(trace) {}

  // Valid until the next call.
  std::span<const PlacedCollective> of(const Dispatch& kernel);

 private:
  using Key = std::tuple<model::GroupId, trace::Channel, uint64_t>;

  struct Open {
    uint64_t id = 0;
    size_t members_left = 0;
  };

  model::Communicators groups_;
  model::CollectiveKinds kinds_;
  trace::KernelCollectives rows_;
  // For rows without a number, by group, channel and member.
  std::map<Key, uint64_t> counts_;
  // By group, channel and number.
  std::map<Key, Open> open_;
  uint64_t last_id_ = 0;
  std::vector<PlacedCollective> placed_;
};

}  // namespace gputap::formats
