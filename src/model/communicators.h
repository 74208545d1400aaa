// The communicators of all processes, with equal ones joined.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <string>
#include <vector>

#include "trace/channels.h"
#include "trace/merged_run.h"

namespace gputap::model {

using GroupId = uint32_t;

struct Group {
  // PyTorch's, or else one made of its key.
  std::string name;
  std::string description;
  // At least that of `members`.
  uint32_t size = 0;
  // Those that the traces hold, in the order of their places. One process can be several.
  std::vector<Communicator> members;
  // In the job. Where nothing lists them, those of the members.
  std::vector<uint32_t> ranks;
};

struct Membership {
  GroupId group = 0;
  // In its `members`.
  uint32_t index = 0;
};

class Communicators {
 public:
  explicit Communicators(const trace::MergedRun& run);

  std::span<const Group> all() const { return groups_; }
  const Group& operator[](GroupId group) const { return groups_[group]; }
  const Communicator& operator[](Membership own) const { return groups_[own.group].members[own.index]; }

  // Of a Collective or a BlockedCollective. Null where it names none.
  const Membership* of(const auto& row) const {
    const auto found = memberships_.find(uint64_t{row.process} << 32 | row.communicator);
    return found != memberships_.end() ? &found->second : nullptr;
  }
  // Absent where the traces lack it.
  std::optional<uint32_t> index_of_place(GroupId group, uint32_t place) const;
  // The indices of those that the traces hold.
  std::vector<uint32_t> members_of(GroupId group, trace::Channel channel) const;

 private:
  std::vector<Group> groups_;
  boost::unordered_flat_map<uint64_t, Membership> memberships_;
};

// For one thread.
class CollectiveKinds {
 public:
  explicit CollectiveKinds(const trace::MergedRun& run) : run_(run) {}

  CollectiveKind of(StringId name) {
    const auto [entry, is_new] = kinds_.try_emplace(name.id);
    return is_new ? entry->second = kind_of_collective(run_.string(name)) : entry->second;
  }

 private:
  const trace::MergedRun& run_;
  boost::unordered_flat_map<uint32_t, CollectiveKind> kinds_;
};

}  // namespace gputap::model
