#include "model/collective_matching.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <queue>

namespace gputap::model {
namespace {

using Entry = CollectiveLog::Entry;

struct Seen {
  uint32_t process = 0;
  Entry entry;
};

struct Cursor {
  bool has_ended() const { return at == entries.size(); }
  const Entry& entry() { return entries[at]; }
  Seen take() { return {process, entries[at++]}; }

  uint32_t process = 0;
  trace::Spool<Entry>::Reader entries;
  size_t at = 0;
};

std::vector<Cursor> cursors_of(const CollectiveLog::Members& members) {
  std::vector<Cursor> cursors;
  for (const auto& [key, member] : members)
    cursors.push_back({member.process, trace::Spool<Entry>::Reader(member.entries)});
  return cursors;
}

uint64_t duration_of(const Seen& seen) { return seen.entry.time.ns(); }

// Gives the visitor one collective.
class Giver {
 public:
  Giver(const Model& model, const CollectiveLog::Visit& visit) : model_(model), visit_(visit) {}

  // `is_whole` where no member that has a trace is missing.
  void give(std::span<Seen> all, MatchedCollective matched, bool is_whole) {
    const CollectiveKind kind = all[0].entry.kind;
    const bool has_clock = !needs_all_members(kind) && std::ranges::all_of(all, [&](const Seen& each) {
      return model_.have_comparable_times(each.process, all[0].process);
    });
    members_.clear();
    matched.transfer_ns = has_clock ? by_arrival(all) : by_duration(all);
    const Entry& last = all[0].entry;
    const auto agrees = [&](const Seen& each) {
      return each.entry.is_alone && (is_point_to_point(kind) || each.entry.kind == kind);
    };
    if (!is_whole || !std::ranges::all_of(all, agrees) ||
        (!needs_all_members(kind) && (!has_clock || all.size() == 1)))
      matched.transfer_ns.reset();
    matched.members = members_;
    matched.kind = is_point_to_point(kind) && all.size() > 1 ? CollectiveKind::kSend : last.kind;
    // Those of an all-to-all can differ.
    matched.bytes =
        std::ranges::max(all, {}, [](const Seen& each) { return each.entry.bytes.value_or(0); }).entry.bytes;
    matched.share = last.share;
    visit_(matched);
  }

 private:
  // It ends on all together, so the shortest came last. That compares no clocks.
  std::optional<uint64_t> by_duration(std::span<Seen> all) {
    std::swap(all[0], *std::ranges::min_element(all, {}, duration_of));
    for (const Seen& each : all)
      members_.push_back(
          {each.process, each.entry.time, each.entry.hidden_ns, duration_of(each) - duration_of(all[0])});
    return duration_of(all[0]);
  }

  // A root or a sender may have left before the last one came.
  std::optional<uint64_t> by_arrival(std::span<Seen> all) {
    std::swap(all[0],
              *std::ranges::max_element(all, {}, [](const Seen& each) { return each.entry.time.begin; }));
    const uint64_t arrival = all[0].entry.time.begin;
    uint64_t end = arrival;
    bool have_all_stayed = true;
    for (const auto& [process, entry] : all) {
      const bool has_stayed = entry.time.end >= arrival;
      members_.push_back({process, entry.time, entry.hidden_ns, has_stayed ? arrival - entry.time.begin : 0});
      have_all_stayed = have_all_stayed && has_stayed;
      // A send's kernel may go on to receive from another.
      if (entry.kind != CollectiveKind::kSend) end = std::max(end, entry.time.end);
    }
    return have_all_stayed && end > arrival ? std::optional(end - arrival) : std::nullopt;
  }

  const Model& model_;
  const CollectiveLog::Visit& visit_;
  std::vector<CollectiveMember> members_;
};

class CollectiveMatcher {
 public:
  CollectiveMatcher(const Model& model, std::optional<GroupId> group, const CollectiveLog::Members& members,
                    const CollectiveLog::Visit& visit)
      : model_(model),
        members_(members),
        giver_(model, visit),
        matched_{
            .evidence = group ? Evidence::kRecorded : Evidence::kInferred, .group = group, .is_first = true} {
  }

  void run() {
    const auto all = [&](const auto& test) { return std::ranges::all_of(members_, test); };
    const auto counts_of = [](const CollectiveLog::Member& member) {
      std::vector<uint64_t> counts;
      counts.reserve(member.counts.size());
      for (const auto& [window, count] : member.counts) counts.push_back(count);
      return counts;
    };
    const bool has_sequences = all([](const auto& each) { return !each.second.lacks_sequence; });
    const bool have_equal_counts =
        all([&](const auto& each) { return counts_of(each.second) == counts_of(members_.begin()->second); });
    if (!has_sequences && !have_equal_counts) matched_.evidence = Evidence::kInferred;
    if (has_sequences || have_equal_counts || all([&](const auto& each) {
          return !model_.trace().processes()[each.second.process].windows.has_pauses();
        })) {
      match_each(has_sequences);
    } else {
      match_means();
    }
  }

 private:
  void match_each(bool has_sequences) {
    std::vector<Cursor> cursors = cursors_of(members_);
    const auto number_of = [&](Cursor& cursor) {
      return has_sequences ? *cursor.entry().sequence : cursor.at;
    };
    while (!cursors.empty()) {
      uint64_t next = UINT64_MAX;
      for (Cursor& cursor : cursors) next = std::min(next, number_of(cursor));
      seen_.clear();
      for (Cursor& cursor : cursors) {
        if (number_of(cursor) == next) seen_.push_back(cursor.take());
      }
      std::erase_if(cursors, [](const Cursor& cursor) { return cursor.has_ended(); });
      const bool is_whole = seen_.size() == members_.size();
      matched_.evidence == Evidence::kInferred ? give_by_times() : giver_.give(seen_, matched_, is_whole);
      matched_.is_first = matched_.is_first && !is_whole;
    }
  }

  void match_means() {
    matched_.count = UINT64_MAX;
    matched_.is_first = false;
    for (const auto& [key, member] : members_) {
      const uint64_t count = trace::Spool<Entry>::Reader(member.entries).size();
      matched_.count = std::min(matched_.count, count);
      seen_.push_back({member.process, {{0, member.total_ns / count}}});
    }
    if (matched_.count > 1) giver_.give(seen_, matched_, false);
  }

  // One that only ran longer, and did not end with the shortest, was in a collective of another communicator.
  static bool ends_with(trace::Interval time, trace::Interval shortest) {
    const auto [early, late] = std::minmax(time.end, shortest.end);
    return time.touches(shortest) && 2 * (late - early) <= std::max(time.ns() - shortest.ns(), shortest.ns());
  }

  void give_by_times() {
    std::ranges::stable_sort(seen_, {}, duration_of);
    for (auto first = seen_.begin(); first != seen_.end();) {
      const Seen shortest = *first;
      const auto rest = std::stable_partition(first + 1, seen_.end(), [&](const Seen& each) {
        return !model_.share_a_clock(each.process, shortest.process) ||
               ends_with(each.entry.time, shortest.entry.time);
      });
      const std::span<Seen> together(std::exchange(first, rest), rest);
      giver_.give(together, matched_, together.size() == members_.size());
    }
  }

  const Model& model_;
  const CollectiveLog::Members& members_;
  Giver giver_;
  MatchedCollective matched_;
  std::vector<Seen> seen_;
};

// All members are read together in order of time, so that few wait for their other end.
class TransferMatcher {
 public:
  TransferMatcher(const Model& model, GroupId group, const CollectiveLog::Visit& visit)
      : model_(model), group_(group), giver_(model, visit) {}

  void run(const CollectiveLog::Members& members) {
    std::vector<Cursor> cursors = cursors_of(members);
    using Next = std::pair<uint64_t, size_t>;
    std::priority_queue<Next, std::vector<Next>, std::greater<>> next;
    for (size_t index = 0; index < cursors.size(); ++index)
      next.emplace(cursors[index].entry().time.begin, index);
    while (!next.empty()) {
      const size_t index = next.top().second;
      next.pop();
      add(cursors[index].take());
      if (!cursors[index].has_ended()) next.emplace(cursors[index].entry().time.begin, index);
    }
    for (auto& [channel, pair] : pairs_) {
      for (Seen& each : pair.open) give_alone(each);
    }
  }

 private:
  struct Pair {
    bool has_both_ends = false;
    bool has_matched = false;
    // All of one end.
    std::deque<Seen> open;
  };

  void give_alone(Seen& seen) { giver_.give({&seen, 1}, {.group = group_}, false); }

  void add(Seen seen) {
    if (!seen.entry.channel) return give_alone(seen);
    const auto [entry, is_new] = pairs_.try_emplace(*seen.entry.channel);
    Pair& pair = entry->second;
    if (is_new) pair.has_both_ends = model_.communicators().members_of(group_, entry->first).size() == 2;
    if (!pair.has_both_ends) return give_alone(seen);
    const auto is_other_end = [&] {
      return !pair.open.empty() && pair.open[0].entry.kind != seen.entry.kind;
    };
    const uint64_t number = seen.entry.sequence.value_or(0);
    const auto open_number = [&] {
      return seen.entry.sequence ? pair.open[0].entry.sequence.value_or(number) : 0;
    };
    for (; is_other_end() && open_number() < number; pair.open.pop_front()) give_alone(pair.open[0]);
    if (!is_other_end()) return pair.open.push_back(seen);
    if (open_number() > number) return give_alone(seen);
    std::array both{pair.open[0], seen};
    pair.open.pop_front();
    giver_.give(both, {.group = group_, .is_first = !std::exchange(pair.has_matched, true)}, true);
  }

  const Model& model_;
  GroupId group_;
  Giver giver_;
  std::map<trace::Channel, Pair> pairs_;
};

}  // namespace

void match_collectives(const Model& model, std::optional<GroupId> group,
                       const CollectiveLog::Members& members, const CollectiveLog::Visit& visit) {
  CollectiveMatcher(model, group, members, visit).run();
}

void match_transfers(const Model& model, GroupId group, const CollectiveLog::Members& members,
                     const CollectiveLog::Visit& visit) {
  TransferMatcher(model, group, visit).run(members);
}

}  // namespace gputap::model
