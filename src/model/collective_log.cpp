#include "model/collective_log.h"

#include <algorithm>

namespace gputap::model {

// Of one group.
class CollectiveLog::Matcher {
 public:
  Matcher(const Model& model, const Group& group, MatchedCollective blank,
          const std::function<void(const MatchedCollective&)>& visit)
      : model_(model), group_(group), matched_(blank), visit_(visit) {}

  void run() {
    const auto all = [&](const auto& test) { return std::ranges::all_of(group_, test); };
    const auto counts_of = [](const Member& member) {
      std::vector<uint64_t> counts;
      counts.reserve(member.counts.size());
      for (const auto& [window, count] : member.counts) counts.push_back(count);
      return counts;
    };
    const bool has_sequences = all([](const auto& each) { return !each.second.lacks_sequence; });
    const bool have_equal_counts =
        all([&](const auto& each) { return counts_of(each.second) == counts_of(group_.begin()->second); });
    if (!has_sequences && !have_equal_counts) matched_.evidence = Evidence::kInferred;
    if (has_sequences || have_equal_counts ||
        all([&](const auto& each) { return !model_.trace().processes()[each.first].windows.has_pauses(); })) {
      match_each(has_sequences);
    } else {
      match_means();
    }
  }

 private:
  struct Cursor {
    uint32_t process = 0;
    trace::Spool<Entry>::Reader entries;
    size_t at = 0;
  };

  // Moves all to the same sequence number. False where one has none left.
  static bool align(std::vector<Cursor>& cursors, bool has_sequences) {
    uint64_t wanted = 0;
    for (size_t agreed = 0, next = 0; agreed < cursors.size(); next = (next + 1) % cursors.size()) {
      Cursor& cursor = cursors[next];
      const auto sequence = [&] { return has_sequences ? *cursor.entries[cursor.at].sequence : 0; };
      while (cursor.at < cursor.entries.size() && sequence() < wanted) ++cursor.at;
      if (cursor.at == cursor.entries.size()) return false;
      agreed = sequence() == wanted ? agreed + 1 : 1;
      wanted = sequence();
    }
    return true;
  }

  void match_each(bool has_sequences) {
    std::vector<Cursor> cursors;
    for (const auto& [process, member] : group_)
      cursors.push_back({process, trace::Spool<Entry>::Reader(member.entries)});
    for (bool is_first = true; align(cursors, has_sequences); is_first = false) {
      members_.clear();
      for (Cursor& cursor : cursors) members_.push_back({cursor.process, cursor.entries[cursor.at++].time});
      if (!is_first) give(matched_.evidence == Evidence::kInferred);
    }
  }

  void match_means() {
    matched_.count = UINT64_MAX;
    for (const auto& [process, member] : group_) {
      const uint64_t count = trace::Spool<Entry>::Reader(member.entries).size();
      matched_.count = std::min(matched_.count, count);
      members_.push_back({process, {0, member.total_ns / count}});
    }
    if (matched_.count > 1) give(false);
  }

  // One that only ran longer, and did not end with the shortest, was in a collective of another communicator.
  static bool ends_with(const CollectiveMember& member, const CollectiveMember& shortest) {
    const auto [early, late] = std::minmax(member.time.end, shortest.time.end);
    return member.time.touches(shortest.time) &&
           2 * (late - early) <= std::max(member.time.ns() - shortest.time.ns(), shortest.time.ns());
  }

  void give(bool checks_times) {
    std::ranges::stable_sort(members_, {}, [](const CollectiveMember& member) { return member.time.ns(); });
    for (auto first = members_.begin(); first != members_.end();) {
      const CollectiveMember shortest = *first;
      const auto rest =
          !checks_times
              ? members_.end()
              : std::stable_partition(first + 1, members_.end(), [&](const CollectiveMember& each) {
                  return !model_.share_a_clock(each.process, shortest.process) || ends_with(each, shortest);
                });
      matched_.members = {std::exchange(first, rest), rest};
      if (matched_.members.size() > 1) visit_(matched_);
    }
  }

  const Model& model_;
  const Group& group_;
  MatchedCollective matched_;
  const std::function<void(const MatchedCollective&)>& visit_;
  std::vector<CollectiveMember> members_;
};

void CollectiveLog::add(const GroupKey& key, uint32_t process, const Entry& entry) {
  Member& member = groups_[key].try_emplace(process, Member{trace::Spool<Entry>(space_)}).first->second;
  member.entries.push_back(entry);
  ++member.counts[model_.trace().processes()[process].windows.number_at(entry.time.begin)];
  member.total_ns += entry.time.ns();
  member.lacks_sequence = member.lacks_sequence || !entry.sequence;
}

void CollectiveLog::add(const Activity& communication) {
  if (communication.is_point_to_point) return;
  const auto communicator =
      communicators_.find({communication.process(), communication.collective.communicator});
  if (communicator == communicators_.end())
    return add({Evidence::kInferred, {communication.name, 0}}, communication.process(), {communication.time});
  add({Evidence::kRecorded, communicator->second}, communication.process(),
      {communication.time, communication.collective.sequence});
}

void CollectiveLog::add(const Range& range) {
  add({Evidence::kInferred, {model_.contexts().range_names.of(range.name), 0}}, range.process,
      {{begin_of(range), end_of(range)}});
}

void CollectiveLog::match(const std::function<void(const MatchedCollective&)>& visit) const {
  for (const auto& [key, group] : groups_) {
    if (group.size() > 1) Matcher(model_, group, {.evidence = key.first}, visit).run();
  }
}

}  // namespace gputap::model
