#include "analysis/last_states.h"

#include <algorithm>
#include <map>

#include "base/system.h"

namespace gputap::analysis {
namespace {

// For which a host must have been seen inside one collective.
constexpr uint64_t kLeastStall = kSecond / 2;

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

}  // namespace

std::vector<LastState> last_states(const model::Model& model, std::span<const Rank> ranks) {
  const trace::Trace& trace = model.trace();
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(ranks,
                               [&](const Rank& rank) { return test(trace.processes()[rank.process]); });
  };
  const bool is_running = any([&](const trace::ProcessInfo& process) { return trace.is_running(process); });
  const bool was_stopped = any([](const trace::ProcessInfo& process) { return process.was_stopped(); });
  if (!is_running && !was_stopped &&
      std::ranges::none_of(ranks, [](const Rank& rank) { return rank.first_unfinished.has_value(); }))
    return {};
  std::vector<LastState> states;
  for (const Rank& rank : ranks) states.push_back(last_state_of(model, rank));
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

std::optional<Finding> find_hang(std::span<const LastState> states) {
  const auto state = std::ranges::find_if(states, &LastState::is_to_blame);
  if (state == states.end()) return std::nullopt;
  const std::optional<LastState::Work>& work =
      state->first_unfinished ? state->first_unfinished : state->last_finished;
  const model::Site site = !state->first_unfinished && state->host ? *state->host
                           : work                                  ? work->site
                                                                   : model::Site();
  return Finding{.kind = Finding::Kind::kHang,
                 .evidence = state->is_stuck ? model::Evidence::kRecorded : model::Evidence::kInferred,
                 .name = work ? work->name : "",
                 .sites = {{site, 0}}};
}

}  // namespace gputap::analysis
