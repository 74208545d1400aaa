#include "export/collective_arrows.h"

namespace gputap::formats {

std::span<const PlacedCollective> CollectiveArrows::of(const Dispatch& kernel) {
  placed_.clear();
  for (const Collective* row : rows_.of(trace::call_key(kernel), kernel.graph_node)) {
    PlacedCollective& placed = placed_.emplace_back(PlacedCollective{row});
    const model::Membership* own = groups_.of(*row);
    if (own == nullptr) continue;
    placed.communicator = groups_[own->group].name;
    const std::optional<trace::Channel> channel =
        trace::channel_of(groups_[*own], kinds_.of(row->name), row->peer);
    if (!channel) continue;
    const uint64_t number = row->sequence ? *row->sequence : ++counts_[{own->group, *channel, own->index}];
    const auto [open, is_first] = open_.try_emplace({own->group, *channel, number});
    if (is_first) open->second = {++last_id_, groups_.members_of(own->group, *channel).size()};
    const bool is_last = --open->second.members_left == 0;
    if (!is_first || !is_last) placed = {row, placed.communicator, open->second.id, is_first, is_last};
    if (is_last) open_.erase(open);
  }
  return placed_;
}

}  // namespace gputap::formats
