#include "analysis/answers/ranks.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/answers/findings.h"
#include "base/system.h"

namespace gputap::analysis {
namespace {

// For which a host must have been seen inside one collective.
constexpr uint64_t kLeastStall = kSecond / 2;

bool have_pauses(std::span<const RankRecord> ranks) {
  return std::ranges::any_of(ranks, [](const RankRecord& rank) { return rank.host->windows.has_pauses(); });
}

// A collective ends on all ranks together, so the rank on which it was shortest came last. No clock is
// compared.
class Lateness {
 public:
  Lateness(size_t ranks, bool has_pauses) : waits(ranks), caused_ns(ranks), has_pauses_(has_pauses) {}

  void add(std::span<const CollectiveTimes* const> ranks) {
    std::map<uint32_t, std::vector<std::pair<size_t, std::span<const float>>>> by_name;
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      for (const auto& [name, times] : ranks[rank]->by_name()) by_name[name].emplace_back(rank, times);
    }
    for (const auto& [name, members] : by_name) {
      size_t count = SIZE_MAX;
      for (const auto& member : members) count = std::min(count, member.second.size());
      if (members.size() < 2 || count < 2) continue;
      if (has_pauses_) {
        // Each rank's windows begin at another collective, so only their means compare.
        add_alike(members, count, [](std::span<const float> times) {
          return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
        });
        continue;
      }
      // The first shows only who started last.
      for (size_t index = 1; index < count; ++index)
        add_alike(members, 1, [&](std::span<const float> times) { return double{times[index]}; });
    }
  }

  std::vector<Straggler::Wait> waits;
  std::vector<uint64_t> caused_ns;
  uint64_t collectives = 0;

 private:
  void add_alike(const auto& members, size_t count, const auto& time_of) {
    const auto& last =
        *std::ranges::min_element(members, {}, [&](const auto& each) { return time_of(each.second); });
    const double least = time_of(last.second);
    waits[last.first].last += count;
    collectives += count;
    for (const auto& [rank, times] : members) {
      const auto waited =
          static_cast<uint64_t>(std::min((time_of(times) - least) * static_cast<double>(count), 1e18));
      waits[rank].waited_ns += waited;
      caused_ns[last.first] += waited;
    }
  }

  bool has_pauses_;
};

std::optional<Straggler> find_straggler(std::span<const RankRecord> ranks) {
  std::vector<const CollectiveTimes*> kernels;
  std::vector<const CollectiveTimes*> ranges;
  std::vector<uint64_t> sampled_ns;
  for (const RankRecord& rank : ranks) {
    kernels.push_back(&rank.kernels);
    ranges.push_back(&rank.host->collectives);
    sampled_ns.push_back(rank.host->waited_in_collectives_ns());
  }
  Lateness lateness(ranks.size(), have_pauses(ranks));
  std::string_view evidence = "kernels";
  lateness.add(kernels);
  if (lateness.collectives == 0) {
    evidence = "ranges";
    lateness.add(ranges);
  }
  if (lateness.collectives == 0) {
    evidence = "samples";
    const auto least = std::ranges::min_element(sampled_ns);
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      lateness.waits[rank].waited_ns = sampled_ns[rank] - *least;
      // Samples are coarse, so a rank must wait far longer to count as waiting for it.
      if (sampled_ns[rank] < 2 * *least + kLeastStall) continue;
      lateness.caused_ns[static_cast<size_t>(least - sampled_ns.begin())] += sampled_ns[rank] - *least;
    }
  }
  const auto worst = std::ranges::max_element(lateness.caused_ns);
  const auto culprit = static_cast<size_t>(worst - lateness.caused_ns.begin());
  uint64_t all_waits_ns = 0;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    lateness.waits[rank].who = ranks[rank].who;
    all_waits_ns += lateness.waits[rank].waited_ns;
  }
  // By chance alone, each rank would cause an equal share.
  const double least_share = ranks.size() == 2 ? 0.75 : 0.5;
  if (*worst == 0 || static_cast<double>(*worst) < least_share * static_cast<double>(all_waits_ns))
    return std::nullopt;
  return Straggler{ranks[culprit].who, evidence, lateness.collectives, *worst / (ranks.size() - 1),
                   lateness.waits};
}

LastState last_state_of(const RankRecord& rank, const Ledger& ledger) {
  const auto activity = [&](const std::optional<Cause>& cause) -> std::optional<LastState::Activity> {
    if (!cause) return std::nullopt;
    return LastState::Activity{ledger.name(cause->name), site_of(cause->context, ledger)};
  };
  LastState state{rank.who, activity(rank.last_finished), activity(rank.first_unfinished)};
  const HostState::Sighting seen = rank.host->last_sighting();
  if (seen.stack != 0) state.host = site_of({seen.stack}, ledger);
  const uint64_t launched = rank.kernels.count() + rank.unfinished_collectives;
  state.collectives =
      launched != 0 ? launched : rank.host->collectives.count() + (rank.host->is_in_open_collective ? 1 : 0);
  const bool host_waits =
      rank.host->is_in_open_collective ||
      (ledger.stacks.node(seen.stack).is_in_collective && seen.last_ns - seen.since_ns >= kLeastStall);
  state.waits_in_collective =
      rank.first_unfinished ? rank.first_unfinished->part == Part::kCommunication : host_waits;
  return state;
}

// Those that do not wait in a collective while others do, or else those that differ from most.
void mark_out_of_step(std::vector<LastState>& states, bool is_running, bool are_counts_whole) {
  const auto waiting = static_cast<size_t>(std::ranges::count_if(states, &LastState::waits_in_collective));
  // Without a collective, ranks that still run may just be at different points, and other processes need not
  // be alike.
  if (waiting == 0 && (is_running || !states[0].who.rank || !states.back().who.rank)) return;
  const auto position_of = [&](const LastState& state) {
    return std::pair(waiting != 0 && are_counts_whole ? state.collectives : 0,
                     state.first_unfinished ? state.first_unfinished->name : "");
  };
  std::map<std::pair<uint64_t, std::string>, size_t> positions;
  for (const LastState& state : states) ++positions[position_of(state)];
  const auto& [usual, holders] =
      *std::ranges::max_element(positions, {}, [](const auto& each) { return each.second; });
  for (LastState& state : states) {
    state.is_out_of_step = waiting != 0 && waiting != states.size()
                               ? !state.waits_in_collective
                               : 2 * holders > states.size() && position_of(state) != usual;
  }
}

void add_last_states(std::span<const RankRecord> ranks, Answers& answers) {
  if (std::ranges::none_of(ranks, [](const RankRecord& rank) {
        return rank.was_stopped || rank.is_running || rank.first_unfinished;
      }))
    return;
  for (const RankRecord& rank : ranks) answers.last_states.push_back(last_state_of(rank, answers.ledger));
  mark_out_of_step(answers.last_states, std::ranges::any_of(ranks, &RankRecord::is_running),
                   !have_pauses(ranks));
  const auto oldest = std::ranges::min_element(ranks, {}, [](const RankRecord& rank) {
    return rank.is_at_stall && rank.first_unfinished ? rank.first_unfinished_ns : UINT64_MAX;
  });
  answers.last_states[static_cast<size_t>(oldest - ranks.begin())].is_stuck =
      oldest->is_at_stall && oldest->first_unfinished &&
      std::ranges::none_of(answers.last_states, &LastState::is_out_of_step);
  Finding hang{Finding::Kind::kHang};
  for (const LastState& state : answers.last_states) {
    if ((!state.is_out_of_step && !state.is_stuck) || !hang.sites.empty()) continue;
    const std::optional<LastState::Activity>& operation =
        state.first_unfinished ? state.first_unfinished : state.last_finished;
    hang.name = operation ? operation->name : "";
    hang.sites.emplace_back(!state.first_unfinished && state.host ? *state.host
                            : operation                           ? operation->site
                                                                  : Site(),
                            0);
  }
  if (!hang.sites.empty()) answers.findings.push_back(hang);
}

}  // namespace

void compare_ranks(std::vector<RankRecord> ranks, Answers& answers) {
  // Launchers and data loaders share their rank's number, and have no device work.
  const auto has_work = [](const RankRecord& rank) { return rank.last_finished || rank.first_unfinished; };
  std::set<uint32_t> seen;
  for (const RankRecord& rank : ranks) {
    if (has_work(rank)) seen.insert(*rank.who.rank);
  }
  std::erase_if(ranks, [&](const RankRecord& rank) {
    return !has_work(rank) && (seen.empty() || !rank.who.rank || !seen.insert(*rank.who.rank).second);
  });
  std::ranges::stable_sort(ranks, {}, [](const RankRecord& rank) { return *rank.who.rank; });
  if (ranks.empty()) return;
  add_last_states(ranks, answers);
  if (ranks.size() > 1) answers.straggler = find_straggler(ranks);
  if (!answers.straggler) return;
  double span_ns = 0;
  for (const RankRecord& rank : ranks) span_ns += static_cast<double>(rank.span.end - rank.span.begin);
  const double share = std::min(
      1.0, static_cast<double>(answers.straggler->waited_ns * ranks.size()) / std::max(span_ns, 1.0));
  if (share >= kLeastFindingShare) {
    answers.findings.push_back({Finding::Kind::kStraggler, answers.straggler->waited_ns, share});
  } else {
    answers.straggler.reset();
  }
}

}  // namespace gputap::analysis
