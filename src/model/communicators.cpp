#include "model/communicators.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "schema/rank_lists.h"

namespace gputap::model {
namespace {

uint32_t place_of(const Communicator& member) { return member.member.value_or(UINT32_MAX); }

void describe(const trace::MergedRun& run, Group& group) {
  std::ranges::stable_sort(group.members, {}, [&](const Communicator& each) {
    return std::pair(place_of(each), run.process(each.process).rank.value_or(UINT32_MAX));
  });
  group.size = static_cast<uint32_t>(group.members.size());
  for (const Communicator& each : group.members) {
    group.size = std::max(group.size, each.size.value_or(0));
    if (group.name.empty()) group.name = run.string(each.name);
    if (group.description.empty()) group.description = run.string(each.description);
    if (group.ranks.empty()) group.ranks = ranks_in(run.string(each.ranks));
  }
  if (group.name.empty()) group.name = fmt::format("{:06x}", group.members[0].key & 0xffffff);
  if (!group.ranks.empty()) return;
  for (const Communicator& each : group.members) {
    if (const Maybe32 rank = run.process(each.process).rank) group.ranks.push_back(*rank);
  }
}

}  // namespace

Communicators::Communicators(const trace::MergedRun& run) {
  std::map<uint64_t, size_t> by_identity;
  for (const Communicator& each : run.all<Communicator>()) {
    const uint64_t identity = trace::identity_of(each, [&](StringId text) { return run.string(text); });
    const auto [entry, is_new] = by_identity.try_emplace(identity, groups_.size());
    (is_new ? groups_.emplace_back() : groups_[entry->second]).members.push_back(each);
  }
  for (Group& group : groups_) describe(run, group);
  // PyTorch's names are numbers.
  std::ranges::stable_sort(groups_, {}, [](const Group& group) {
    return std::tuple<size_t, const std::string&, const std::vector<uint32_t>&>(group.name.size(), group.name,
                                                                                group.ranks);
  });
  for (GroupId group = 0; group < groups_.size(); ++group) {
    for (uint32_t index = 0; const Communicator& each : groups_[group].members)
      memberships_[uint64_t{each.process} << 32 | each.id] = {group, index++};
  }
}

std::optional<uint32_t> Communicators::index_of_place(GroupId group, uint32_t place) const {
  const std::vector<Communicator>& members = groups_[group].members;
  const auto found = std::ranges::lower_bound(members, place, {}, place_of);
  if (found == members.end() || found->member != place) return {};
  return found - members.begin();
}

std::vector<uint32_t> Communicators::members_of(GroupId group, trace::Channel channel) const {
  std::vector<uint32_t> indices(channel == trace::kAllMembers ? groups_[group].members.size() : 0);
  std::iota(indices.begin(), indices.end(), 0);
  if (channel == trace::kAllMembers) return indices;
  for (const uint32_t place : {trace::sender_of(channel), trace::receiver_of(channel)}) {
    if (const std::optional<uint32_t> index = index_of_place(group, place)) indices.push_back(*index);
  }
  return indices;
}

}  // namespace gputap::model
