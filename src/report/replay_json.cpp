// Scripts rely on these keys. Add to them; never rename or remove one.

#include "report/replay_json.h"

namespace gputap::report {
namespace {

Json stretch_json(const analysis::PathStretch& stretch) {
  return site_json(stretch.site, {{"kind", key_of(stretch.kind)},
                                  {"name", or_null(stretch.name)},
                                  {"pid", stretch.who.pid},
                                  {"rank", or_null(stretch.who.rank)},
                                  {"begin_ns", stretch.time.begin},
                                  {"end_ns", stretch.time.end},
                                  {"duration_ns", stretch.time.ns()},
                                  {"pieces", stretch.pieces},
                                  {"named_ns", stretch.named_ns}});
}

Json path_totals_json(const analysis::Replay& replay) {
  Json totals = Json::object();
  for (size_t kind = 0; kind < replay::kStretchKindCount; ++kind)
    totals[std::string(key_of(static_cast<replay::StretchKind>(kind))) + "_ns"] = replay.path_totals[kind];
  return totals;
}

}  // namespace

void add_replay_json(const std::optional<analysis::Replay>& replay, Json& report) {
  report["critical_path"] = replay ? list_of(replay->path, stretch_json) : Json::array();
  Json& json = report["replay"];
  if (!replay) return;
  const auto time = [](const std::optional<uint64_t>& ns) { return ns ? Json(*ns) : Json(); };
  json = {{"measured_ns", replay->measured_ns},
          {"replayed_ns", replay->replayed_ns},
          {"untraced_ns", time(replay->untraced_ns)},
          {"of", replay->is_of_steps ? "step" : "trace"},
          {"evidence", key_of(replay->evidence)},
          {"steps", list_of(replay->steps,
                            [](const auto& run) {
                              return Json{{"first", run.first}, {"last", run.second}};
                            })},
          {"is_of_parts", replay->is_of_parts},
          {"processes", list_of(replay->processes,
                                [](const analysis::ProcessRef& who) {
                                  return Json{{"pid", who.pid}, {"rank", or_null(who.rank)}};
                                })},
          {"path_step", replay->path_step != 0 ? Json(replay->path_step) : Json()},
          {"path_totals", path_totals_json(*replay)}};
  if (!replay->predicted_ns) return;
  json["predicted_ns"] = *replay->predicted_ns;
  json["predicted_untraced_ns"] = time(replay->predicted_untraced_ns);
  json["changes"] = list_of(replay->changes, [](const analysis::Replay::Change& change) {
    return Json{{"change", change.text},
                {"count", change.match.count},
                {"matched_ns", static_cast<uint64_t>(change.match.ns)}};
  });
}

}  // namespace gputap::report
