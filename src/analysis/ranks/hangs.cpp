#include "analysis/ranks/hangs.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/ranks/habits.h"
#include "analysis/ranks/last_states.h"

namespace gputap::analysis {
namespace {

// Those who wait for one that is absent.
struct Edge {
  const Entry* entry = nullptr;
  uint32_t absent = 0;
};

class HangFinder {
 public:
  HangFinder(const model::Model& model, std::span<const Launch> unfinished)
      : model_(model), trace_(model.trace()), groups_(model.communicators()), progress_(progress_of(model)) {
    for (const Launch& launch : unfinished) {
      open_.emplace(launch.process, launch.correlation, launch.graph_node);
      oldest_.try_emplace(launch.process, launch);
    }
  }

  std::optional<Hang> mismatch() const {
    const auto first = std::ranges::min_element(progress_, {}, [](const auto& each) {
      return std::pair(!each.second.mismatch, each.second.mismatch_ns);
    });
    if (first == progress_.end() || !first->second.mismatch) return {};
    const std::vector<Entry> entries = entries_at(first->first, *first->second.mismatch);
    Hang hang = describe(Hang::Kind::kMismatch, entries);
    blame_mismatch(entries, hang);
    return hang;
  }

  // Follows who waits for whom, to one that waits for nobody or round a circle.
  std::optional<Hang> stall() {
    find_fronts();
    std::vector<Edge> edges;
    std::set<uint32_t> held;
    for (const auto& [process, front] : fronts_) {
      for (const Entry& entry : front) {
        for (const uint32_t absent : absent_from(entry)) edges.push_back({&entry, absent});
      }
    }
    for (const Edge& edge : edges) held.insert(edge.entry->row.process);
    std::ranges::stable_sort(edges, {}, [](const Edge& edge) { return edge.entry->row.time.value; });
    const auto root =
        std::ranges::find_if(edges, [&](const Edge& edge) { return !held.contains(edge.absent); });
    if (root != edges.end() && !fronts_.contains(root->absent)) return blame_absent(*root, held);
    if (root != edges.end()) return unfinished(fronts_.at(root->absent)[0]);
    if (!edges.empty()) return blame_circle(std::move(edges));
    const auto oldest =
        std::ranges::min_element(fronts_, {}, [](const auto& each) { return each.second[0].row.time.value; });
    return oldest != fronts_.end() ? unfinished(oldest->second[0]) : std::nullopt;
  }

  std::vector<uint32_t> waiting() const {
    std::vector<uint32_t> processes;
    processes.reserve(fronts_.size());
    for (const auto& [process, front] : fronts_) processes.push_back(process);
    return processes;
  }

 private:
  uint32_t process_at(const Entry::Channel& channel, uint32_t index) const {
    return groups_[{channel.first, index}].process;
  }

  // False where a pause may hide it.
  bool has_not_entered(const Entry& entry, uint32_t index) const {
    const auto& latest = progress_.at(entry.channel).latest;
    const Collective row = latest.contains(index) ? latest.at(index) : Collective();
    const trace::ProcessInfo& process = trace_.processes()[process_at(entry.channel, index)];
    // A flight recorder forgets only what lies well behind.
    const uint64_t from =
        row.sequence ? row.time.value : std::max(entry.row.time.value, process.record.begin.value);
    return row.sequence.value_or(0) < *entry.row.sequence && process.windows.is_recorded(from, UINT64_MAX);
  }

  bool has_unfinished_kernel(const Collective& row) const {
    return open_.contains({row.process, row.correlation, row.graph_node}) ||
           open_.contains({row.process, row.correlation, 0});
  }

  // A watchdog ends the kernels that it aborts, so only the others' absence then shows the wait.
  bool was_aborted(const Entry& entry) {
    if (entry.kind == CollectiveKind::kSend || entry.row.correlation == 0 ||
        !trace_.processes()[entry.row.process].end)
      return false;
    const auto [least, is_new] = least_entered_.try_emplace(entry.channel, UINT64_MAX);
    const auto& latest = progress_.at(entry.channel).latest;
    for (const uint32_t index :
         is_new ? groups_.members_of(entry.channel.first, entry.channel.second) : std::vector<uint32_t>())
      least->second = std::min(least->second, latest.contains(index) ? *latest.at(index).sequence : 0);
    return *entry.row.sequence > least->second &&
           std::ranges::any_of(groups_.members_of(entry.channel.first, entry.channel.second),
                               [&](uint32_t index) { return has_not_entered(entry, index); });
  }

  // For each process, the oldest group of calls in which it waits.
  void find_fronts() {
    // A call's last row says whether it returned.
    std::map<std::tuple<uint32_t, Entry::Channel, uint64_t>, Entry> blocked;
    std::set<std::tuple<uint32_t, Entry::Channel, uint64_t>> returned;
    for_each_entry(model_, [&](const Entry& entry) {
      const Collective& latest = progress_.at(entry.channel).latest.at(entry.index);
      const std::tuple key(entry.row.process, entry.channel, *entry.row.sequence);
      if (latest.time.value <= entry.row.time.value)
        entry.is_blocked ? void(blocked[key] = entry) : void(returned.insert(key));
      if (entry.is_blocked || !(has_unfinished_kernel(entry.row) || was_aborted(entry))) return;
      first_open_.try_emplace({entry.channel, entry.index}, *entry.row.sequence);
      add_to_front(entry);
    });
    for (const auto& [key, entry] : blocked) {
      if (returned.contains(key)) continue;
      first_open_.try_emplace({entry.channel, entry.index}, *entry.row.sequence);
      add_to_front(entry);
    }
    // One whose kernel is stuck ahead of it has not come that far.
    std::erase_if(fronts_, [&](const auto& each) {
      const Collective& row = each.second[0].row;
      return oldest_.contains(each.first) &&
             (row.correlation == 0 ||
              std::pair(oldest_.at(each.first).correlation, oldest_.at(each.first).graph_node) <
                  std::pair(row.correlation, row.graph_node)) &&
             (oldest_.at(each.first).kind != LaunchKind::kGraph ||
              oldest_.at(each.first).correlation != row.correlation);
    });
  }

  void add_to_front(const Entry& entry) {
    std::vector<Entry>& front = fronts_[entry.row.process];
    if (front.empty() || (front[0].row.correlation == entry.row.correlation &&
                          front[0].row.graph_node == entry.row.graph_node))
      front.push_back(entry);
  }

  // Also one that has launched it, but behind something else that has not ended.
  std::vector<uint32_t> absent_from(const Entry& entry) const {
    std::vector<uint32_t> absent;
    for (const uint32_t index : groups_.members_of(entry.channel.first, entry.channel.second)) {
      const uint32_t process = process_at(entry.channel, index);
      const auto open = first_open_.find({entry.channel, index});
      const auto is_it = [&](const Entry& each) {
        return each.channel == entry.channel && each.row.sequence == entry.row.sequence;
      };
      const bool is_queued = open != first_open_.end() && open->second <= *entry.row.sequence &&
                             !(fronts_.contains(process) && std::ranges::any_of(fronts_.at(process), is_it));
      if (process != entry.row.process && (is_queued || has_not_entered(entry, index)))
        absent.push_back(process);
    }
    return absent;
  }

  std::vector<Entry> entries_at(const Entry::Channel& channel, uint64_t sequence) const {
    std::map<uint32_t, Entry> by_index;
    for_each_entry(model_, [&](const Entry& entry) {
      if (entry.channel == channel && entry.row.sequence == sequence)
        by_index.try_emplace(entry.index, entry);
    });
    std::vector<Entry> entries;
    entries.reserve(by_index.size());
    for (const auto& [index, entry] : by_index) entries.push_back(entry);
    return entries;
  }

  Hang::Call call_of(const Collective& row) const {
    Hang::Call call{ProcessRef::of(trace_, row.process), kind_of_collective(trace_.string(row.name)),
                    row.bytes};
    const model::GroupId group = groups_.of(row)->group;
    if (const auto peer = row.peer ? groups_.index_of_place(group, *row.peer) : std::nullopt)
      call.peer = trace_.process(groups_[{group, *peer}].process).rank;
    call.site = model_.site({model_.contexts().stack_of(row)});
    return call;
  }

  Hang describe(Hang::Kind kind, std::span<const Entry> entries,
                std::span<const uint32_t> absent = {}) const {
    Hang hang{kind, entries[0].channel.first, *entries[0].row.sequence};
    hang.since_ns = UINT64_MAX;
    for (const Entry& entry : entries) {
      if (std::ranges::count(absent, entry.row.process) != 0) continue;
      hang.entered.push_back(call_of(entry.row));
      hang.since_ns = std::min(hang.since_ns, entry.row.time.value);
    }
    for (const uint32_t process : absent) hang.absent.push_back(ProcessRef::of(trace_, process));
    return hang;
  }

  // Ranks that are stopped together are caught at different points.
  bool has_lasted(const Entry& entry) const {
    const trace::ProcessInfo& process = trace_.processes()[entry.row.process];
    return entry.is_blocked || trace_.is_running(process) ||
           (process.end ? process.end->end.value : trace_.axis().end_ns) >=
               entry.row.time.value + kLeastStall;
  }

  std::optional<Hang> absence_at(const Entry& entry) const {
    if (!has_lasted(entry)) return {};
    return describe(Hang::Kind::kAbsent, entries_at(entry.channel, *entry.row.sequence), absent_from(entry));
  }

  std::optional<Hang> unfinished(const Entry& entry) const {
    if (!has_lasted(entry)) return {};
    return describe(Hang::Kind::kUnfinished, entries_at(entry.channel, *entry.row.sequence));
  }

  std::optional<Hang> blame_absent(const Edge& edge, const std::set<uint32_t>& held) const {
    std::optional<Hang> hang = absence_at(*edge.entry);
    if (!hang) return {};
    hang->culprits = absent_from(*edge.entry);
    std::erase_if(hang->culprits,
                  [&](uint32_t process) { return held.contains(process) || fronts_.contains(process); });
    const uint32_t peer = edge.entry->row.process;
    if (const auto skip =
            Habits(model_, {hang->culprits[0], peer}).skip_of(hang->culprits[0], peer, hang->group))
      hang->skipped = call_of(skip->omitted);
    return hang;
  }

  // Each seems to have left out what the next waits in. The one that did went on in a way that is rare.
  std::optional<Hang> blame_circle(std::vector<Edge> edges) const {
    for (size_t count = 0; std::exchange(count, edges.size()) != edges.size();) {
      std::set<uint32_t> awaited;
      for (const Edge& edge : edges) awaited.insert(edge.absent);
      std::erase_if(edges, [&](const Edge& edge) { return !awaited.contains(edge.entry->row.process); });
    }
    std::set<uint32_t> processes;
    // One edge for each that is awaited.
    std::erase_if(edges, [&](const Edge& edge) { return !processes.insert(edge.absent).second; });
    for (const Edge& edge : edges) processes.insert(edge.entry->row.process);
    const Habits habits(model_, processes);
    std::multimap<uint64_t, std::pair<const Edge*, Collective>> skips;
    for (const Edge& edge : edges) {
      if (const auto skip = habits.skip_of(edge.absent, edge.entry->row.process, edge.entry->channel.first))
        skips.emplace(skip->uses, std::pair(&edge, skip->omitted));
    }
    const bool is_clear = !skips.empty() && skips.count(skips.begin()->first) == 1;
    const Edge& chosen = is_clear ? *skips.begin()->second.first : edges[0];
    std::optional<Hang> hang = absence_at(*chosen.entry);
    if (!hang) return {};
    hang->evidence = model::Evidence::kInferred;
    if (is_clear) {
      hang->culprits = {chosen.absent};
      hang->skipped = call_of(skips.begin()->second.second);
    } else if (hang->absent.size() < hang->entered.size()) {
      hang->culprits = absent_from(*chosen.entry);
    }
    return hang;
  }

  // The fewer are wrong, and of equally many those whose call is the rarer in the job.
  void blame_mismatch(std::span<const Entry> entries, Hang& hang) const {
    std::set<uint32_t> processes;
    for (const Entry& entry : entries) processes.insert(entry.row.process);
    const Habits habits(model_, processes);
    std::map<std::tuple<CollectiveKind, uint64_t, uint32_t>, std::vector<const Entry*>> sides;
    for (const Entry& entry : entries)
      sides[{entry.kind, *entry.row.bytes, *entry.row.peer}].push_back(&entry);
    std::multimap<std::pair<size_t, uint64_t>, const std::vector<const Entry*>*, std::greater<>> ranked;
    for (const auto& [terms, side] : sides)
      ranked.emplace(std::pair(side.size(), habits.uses_of(*side[0])), &side);
    if (ranked.size() < 2) return;
    const Entry& right = *ranked.begin()->second->front();
    const Entry& other = *std::next(ranked.begin())->second->front();
    const bool is_outvoted = ranked.begin()->first.first > std::next(ranked.begin())->first.first;
    hang.evidence = is_outvoted ? model::Evidence::kRecorded : model::Evidence::kInferred;
    const auto skip = habits.skip_of(other.row.process, right.row.process, hang.group);
    const auto reverse = habits.skip_of(right.row.process, other.row.process, hang.group);
    // Both calls are usual where one rank has left out the one before.
    if (!is_outvoted && reverse && (!skip || reverse->uses < skip->uses)) {
      hang.culprits = {right.row.process};
      hang.skipped = call_of(reverse->omitted);
      return;
    }
    const bool has_skipped = skip && (!reverse || skip->uses < reverse->uses);
    if (!is_outvoted && !has_skipped && habits.uses_of(right) < 2 * habits.uses_of(other)) return;
    for (auto side = std::next(ranked.begin()); side != ranked.end(); ++side) {
      for (const Entry* entry : *side->second) hang.culprits.push_back(entry->row.process);
    }
    if (has_skipped) hang.skipped = call_of(skip->omitted);
  }

  const model::Model& model_;
  const trace::Trace& trace_;
  const model::Communicators& groups_;
  std::map<Entry::Channel, Progress> progress_;
  // Process, correlation and node.
  std::set<std::tuple<uint32_t, uint64_t, uint64_t>> open_;
  std::map<uint32_t, Launch> oldest_;
  std::map<Entry::Channel, uint64_t> least_entered_;
  // By channel and member, the number of the first that has not ended.
  std::map<std::pair<Entry::Channel, uint32_t>, uint64_t> first_open_;
  std::map<uint32_t, std::vector<Entry>> fronts_;
};

}  // namespace

std::optional<Hang> find_collective_hang(const model::Model& model, std::span<const Launch> unfinished,
                                         bool has_ended_well) {
  if (model.communicators().all().empty()) return {};
  HangFinder finder(model, unfinished);
  std::optional<Hang> stall =
      has_ended_well || !model.trace().selection().is_whole() ? std::nullopt : finder.stall();
  std::optional<Hang> hang = finder.mismatch();
  if (hang) hang->has_stopped = !has_ended_well;
  if (!hang) hang = std::move(stall);
  if (hang) hang->waiting = finder.waiting();
  return hang;
}

}  // namespace gputap::analysis
