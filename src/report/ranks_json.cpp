// Scripts rely on these keys. Add to them; never rename or remove one.

#include <array>

#include "report/json_values.h"

namespace gputap::report {
namespace {

using analysis::CommunicatorSummary;
using analysis::Hang;
using analysis::RankAnswers;

Json bare_who_json(const analysis::ProcessRef& who) { return who_json(who, Json::object()); }

Json communicator_json(const CommunicatorSummary& communicator) {
  const auto collective = [&](const analysis::CollectiveTotals& each) {
    return Json{
        {"name", key_of(each.kind)},
        {"bytes", or_null(each.bytes)},
        {"count", each.count},
        {"transfer_ns", each.transfer_ns},
        {"waited_ns", communicator.traced > 1 ? Json(each.waited_ns) : Json()},
        {"hidden_ns", each.hidden_ns},
        {"bus_bytes_per_second", each.bus_bytes_per_second ? Json(*each.bus_bytes_per_second) : Json()}};
  };
  return {{"name", communicator.name},
          {"description", or_null(communicator.description)},
          {"size", communicator.size},
          {"traced", communicator.traced},
          {"ranks", communicator.ranks},
          {"straggler", communicator.straggler ? or_null(communicator.straggler->rank) : Json()},
          {"collectives", list_of(communicator.collectives, collective)}};
}

Json straggler_json(const RankAnswers& answers) {
  const analysis::Straggler& straggler = *answers.straggler;
  const bool has_counts = straggler.collectives != 0;
  const auto wait = [&](const analysis::Straggler::Wait& each) {
    return who_json(each.who,
                    {{"waited_ns", each.waited_ns}, {"last", has_counts ? Json(each.last) : Json()}});
  };
  const auto cause = [](const analysis::Difference& each) {
    return site_json(each.site, {{"kind", key_of(each.kind)},
                                 {"part", key_of(each.category)},
                                 {"name", or_null(each.name)},
                                 {"extra_ns", each.extra_ns},
                                 {"evidence", key_of(each.evidence)}});
  };
  const auto hop = [&](const analysis::Straggler::Hop& each) {
    return who_json(each.late, {{"communicator", answers.communicators[each.group].name}});
  };
  return who_json(straggler.who, {{"evidence", straggler.shown_by},
                                  {"collectives", has_counts ? Json(straggler.collectives) : Json()},
                                  {"waited_ns", straggler.waited_ns},
                                  {"excess_ns", straggler.excess_ns},
                                  {"causes", list_of(straggler.causes, cause)},
                                  {"equally_late", list_of(straggler.equally_late, bare_who_json)},
                                  {"path", list_of(straggler.path, hop)},
                                  {"ranks", list_of(straggler.ranks, wait)}});
}

Json call_json(const Hang::Call& call) {
  return site_json(call.site, who_json(call.who, {{"name", key_of(call.kind)},
                                                  {"bytes", or_null(call.bytes)},
                                                  {"peer", or_null(call.peer)}}));
}

Json hang_json(const RankAnswers& answers) {
  constexpr std::array kKinds{"absent", "mismatch", "unfinished"};
  const Hang& hang = *answers.hang;
  return {{"kind", kKinds[static_cast<size_t>(hang.kind)]},
          {"communicator", answers.communicators[hang.group].name},
          {"sequence", hang.sequence},
          {"entered", list_of(hang.entered, call_json)},
          {"absent", list_of(hang.absent, bare_who_json)},
          {"skipped", hang.skipped ? call_json(*hang.skipped) : Json()}};
}

Json last_state_json(const analysis::LastState& state) {
  const auto activity = [](const std::optional<analysis::LastState::Work>& each) {
    return each ? site_json(each->site, {{"name", each->name}}) : Json();
  };
  return who_json(state.who, {{"out_of_step", state.is_out_of_step},
                              {"collectives", state.collectives},
                              {"waits_in_collective", state.waits_in_collective},
                              {"last_finished", activity(state.last_finished)},
                              {"first_unfinished", activity(state.first_unfinished)},
                              {"host", state.host ? site_json(*state.host) : Json()}});
}

}  // namespace

Json ranks_json(const RankAnswers& answers) {
  const std::optional<analysis::Imbalance>& imbalance = answers.imbalance;
  const std::optional<analysis::Pipeline>& pipeline = answers.pipeline;
  return {{"communicators", list_of(answers.communicators, communicator_json)},
          {"straggler", answers.straggler ? straggler_json(answers) : Json()},
          {"imbalance", imbalance ? Json{{"share", imbalance->share}, {"ranks", imbalance->ranks}} : Json()},
          {"pipeline",
           pipeline ? Json{{"stages", pipeline->stages}, {"bubble_share", pipeline->bubble_share}} : Json()},
          {"hang", answers.hang ? hang_json(answers) : Json()},
          {"last_states", list_of(answers.last_states, last_state_json)},
          {"clock_correction_ns", answers.clock_correction_ns}};
}

}  // namespace gputap::report
