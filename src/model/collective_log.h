// Which collectives of different ranks were one.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "model/activity.h"
#include "trace/spool.h"

namespace gputap::model {

struct CollectiveMember {
  uint32_t process = 0;
  trace::Interval time;
};

struct MatchedCollective {
  // At least two, the shortest first. A collective ends on all together, so that one came last.
  std::span<const CollectiveMember> members;
  // Where ranks' windows of recording hold different collectives, one with their mean times stands for all.
  uint64_t count = 1;
  Evidence evidence{};
};

class CollectiveLog {
 public:
  explicit CollectiveLog(const Model& model) : model_(model), space_{model.trace().budget_bytes()} {
    for (const Communicator& each : model.trace().all<Communicator>())
      communicators_[{each.process, each.id}] = {each.name.id, each.ranks.id};
  }

  // Each process's in order of time.
  void add(const Activity& communication);
  void add(const Range& range);

  // The first of each group is left out, as it shows only who started last.
  void match(const std::function<void(const MatchedCollective&)>& visit) const;

 private:
  struct Entry {
    trace::Interval time;
    Maybe64 sequence;
  };

  struct Member {
    trace::Spool<Entry> entries;
    // For each of its windows that has any.
    std::map<size_t, uint64_t> counts;
    uint64_t total_ns = 0;
    bool lacks_sequence = false;
  };

  using Group = std::map<uint32_t, Member>;
  // A communicator's name and ranks, or else a kernel's or range's name.
  using GroupKey = std::pair<Evidence, std::pair<uint32_t, uint32_t>>;

  class Matcher;

  void add(const GroupKey& key, uint32_t process, const Entry& entry);

  const Model& model_;
  trace::SpoolSpace space_;
  std::map<std::pair<uint32_t, uint32_t>, std::pair<uint32_t, uint32_t>> communicators_;
  std::map<GroupKey, Group> groups_;
};

}  // namespace gputap::model
