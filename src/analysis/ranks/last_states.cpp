#include "analysis/ranks/last_states.h"

#include <algorithm>
#include <map>

#include "analysis/ranks/standstill.h"

namespace gputap::analysis {
namespace {

LastState last_state_of(const model::Model& model, const Rank& rank) {
  const auto in_words = [&](const std::optional<Rank::Work>& work) -> std::optional<LastState::Work> {
    if (!work) return std::nullopt;
    return LastState::Work{std::string(model.names()[work->name]), model.site(work->context)};
  };
  LastState state{rank.who, in_words(rank.last_finished), in_words(rank.first_unfinished)};
  const model::Sighting& seen = model.hosts().histories[rank.process].last_sighting;
  if (seen.stack != 0) state.host = model.site({seen.stack});
  state.collectives = rank.collective_kernels != 0 ? rank.collective_kernels : rank.collective_ranges;
  const bool host_waits = rank.is_in_collective_range ||
                          (model.stacks().is_in_collective(seen.stack) && seen.time.ns() >= kLeastStall);
  state.waits_in_collective = rank.first_unfinished ? rank.first_unfinished->communicates : host_waits;
  const std::optional<ProcessEnd>& end = model.trace().processes()[rank.process].end;
  state.has_exited = end && end->fate == ExitKind::kExited;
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

// A signal takes a rank on to its handlers, so its line is that of when the others began to wait.
void find_standstills(const model::Model& model, std::span<const Rank> ranks, const std::optional<Hang>& hang,
                      std::vector<LastState>& states) {
  uint64_t since_ns = hang ? hang->since_ns : UINT64_MAX;
  for (const Rank& rank : hang ? std::span<const Rank>() : ranks) {
    if (rank.first_unfinished && rank.first_unfinished->communicates)
      since_ns = std::min(since_ns, rank.first_unfinished->time.begin);
  }
  for (size_t index = 0; index < ranks.size() && since_ns != UINT64_MAX; ++index) {
    if (const model::StackId stack = standstill_of(model, ranks[index].process, since_ns); stack != 0)
      states[index].host = model.site({stack});
  }
}

// Where it left one out or called a wrong one, and where it stands.
std::vector<std::pair<model::Site, uint64_t>> sites_of(const LastState* state,
                                                       const std::optional<Hang>& hang) {
  std::vector<std::pair<model::Site, uint64_t>> sites;
  if (hang && hang->skipped) sites.emplace_back(hang->skipped->site, 0);
  for (const Hang::Call& call : hang ? std::span(hang->entered) : std::span<const Hang::Call>()) {
    if (state == nullptr ? sites.empty() : call.who.pid == state->who.pid && call.who.rank == state->who.rank)
      sites.emplace_back(call.site, 0);
  }
  if (state == nullptr || (hang && hang->kind == Hang::Kind::kMismatch)) return sites;
  const std::optional<LastState::Work>& work =
      state->first_unfinished ? state->first_unfinished : state->last_finished;
  sites.emplace_back(!state->first_unfinished && state->host ? *state->host
                     : work                                  ? work->site
                                                             : model::Site(),
                     0);
  return sites;
}

}  // namespace

bool has_ended_well(const model::Model& model, std::span<const Rank> ranks) {
  return std::ranges::none_of(ranks, [&](const Rank& rank) {
    const trace::ProcessInfo& process = model.trace().processes()[rank.process];
    return rank.first_unfinished || model.trace().is_running(process) || process.was_stopped() ||
           model.trace().file_of(rank.process).end.value_or(RunEnd()).exit_code.value_or(0) != 0 ||
           (process.end && process.end->exit_code.value_or(0) != 0);
  });
}

std::vector<LastState> last_states(const model::Model& model, std::span<const Rank> ranks,
                                   const std::optional<Hang>& hang) {
  const trace::Trace& trace = model.trace();
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(ranks,
                               [&](const Rank& rank) { return test(trace.processes()[rank.process]); });
  };
  const bool is_running = any([&](const trace::ProcessInfo& process) { return trace.is_running(process); });
  const bool was_stopped = any([](const trace::ProcessInfo& process) { return process.was_stopped(); });
  if (!hang && !is_running && !was_stopped &&
      std::ranges::none_of(ranks, [](const Rank& rank) { return rank.first_unfinished.has_value(); }))
    return {};
  std::vector<LastState> states;
  for (const Rank& rank : ranks) states.push_back(last_state_of(model, rank));
  if (!hang || hang->has_stopped) find_standstills(model, ranks, hang, states);
  const auto waits_in_communicator = [](const Rank& rank) {
    return rank.first_unfinished && rank.first_unfinished->has_communicator;
  };
  if (hang) {
    for (size_t index = 0; index < ranks.size(); ++index) {
      states[index].is_out_of_step = std::ranges::count(hang->culprits, ranks[index].process) != 0;
      states[index].waits_in_collective = std::ranges::binary_search(hang->waiting, ranks[index].process);
    }
    return states;
  }
  if (std::ranges::none_of(ranks, waits_in_communicator))
    mark_out_of_step(states, is_running,
                     !any([](const trace::ProcessInfo& process) { return process.windows.has_pauses(); }));

  const auto stalled_since = [&](const Rank& rank) {
    const std::optional<RunEnd>& end = trace.file_of(rank.process).end;
    return end && end->ending == Ending::kStall && rank.first_unfinished ? rank.first_unfinished->time.begin
                                                                         : UINT64_MAX;
  };
  const auto oldest = std::ranges::min_element(ranks, {}, stalled_since);
  states[static_cast<size_t>(oldest - ranks.begin())].is_stuck =
      stalled_since(*oldest) != UINT64_MAX && std::ranges::none_of(states, &LastState::is_out_of_step);
  return states;
}

std::optional<Finding> find_hang(std::span<const LastState> states, const std::optional<Hang>& hang) {
  const auto found = std::ranges::find_if(states, &LastState::is_to_blame);
  const LastState* state = found != states.end() ? &*found : nullptr;
  if (hang) {
    return Finding{.kind = Finding::Kind::kHang,
                   .evidence = hang->evidence,
                   .name = key_of(hang->entered[0].kind),
                   .sites = sites_of(state, hang)};
  }
  if (state == nullptr) return std::nullopt;
  const std::optional<LastState::Work>& work =
      state->first_unfinished ? state->first_unfinished : state->last_finished;
  return Finding{.kind = Finding::Kind::kHang,
                 .evidence = state->is_stuck ? model::Evidence::kRecorded : model::Evidence::kInferred,
                 .name = work ? work->name : "",
                 .sites = sites_of(state, hang)};
}

}  // namespace gputap::analysis
