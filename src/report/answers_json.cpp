// Scripts rely on these keys. Add to them; never rename or remove one.

#include "report/json_values.h"
#include "report/remedies.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::TimeCategory;

Json place_json(const model::Place& place) {
  return {
      {"file", or_null(place.file)}, {"line", or_null(place.line)}, {"function", or_null(place.function)}};
}

Json breakdown_json(const analysis::Breakdown& breakdown) {
  Json json{{"total_ns", breakdown.total()}};
  for (size_t index = 0; index < analysis::kTimeCategoryCount; ++index) {
    const auto part = static_cast<TimeCategory>(index);
    (is_idle(part) ? json["idle"] : json)[std::string(key_of(part)) + "_ns"] = breakdown[part];
  }
  return json;
}

Json gain_json(const std::optional<analysis::Finding::Gain>& gain) {
  return {{"gain_ns", gain ? Json(gain->ns) : Json()},
          {"gain_low_ns", gain ? Json(gain->low_ns) : Json()},
          {"gain_high_ns", gain ? Json(gain->high_ns) : Json()},
          {"predicted_ns", gain ? Json(gain->of_ns - gain->ns) : Json()}};
}

Json finding_json(const analysis::Finding& finding, const analysis::Answers& answers,
                  const ShortNames& names) {
  const FindingText text = text_of(finding, answers, names);
  const bool has_cost = finding.has_cost();
  const analysis::ProcessRef* culprit = culprit_of(finding, answers);
  Json json = site_json(finding.sites.empty() ? model::Site() : finding.sites[0].first,
                        {{"kind", text.kind},
                         {"title", text.title},
                         {"details", text.details},
                         {"remedy", text.remedy},
                         {"cost_ns", has_cost ? Json(finding.cost_ns) : Json()},
                         {"share", has_cost ? Json(finding.share) : Json()},
                         {"evidence", key_of(finding.evidence)},
                         {"name", or_null(finding.name)},
                         {"pid", culprit != nullptr ? Json(culprit->pid) : Json()},
                         {"rank", culprit != nullptr ? or_null(culprit->rank) : Json()}});
  json.update(gain_json(finding.gain));
  json["alternative"] = nullptr;
  if (finding.alternative) {
    json["alternative"] = gain_json(finding.alternative->gain);
    json["alternative"]["remedy"] = setting_of(finding.alternative->remedy, answers.program);
  }
  json["example"] = finding.example
                        ? who_json(finding.example->who, {{"begin_ns", finding.example->time.begin},
                                                          {"end_ns", finding.example->time.end}})
                        : Json();
  if (finding.pause) {
    json["cause"] = cause_of_pause(finding, answers, names);
    json["step"] = finding.pause->step != 0 ? Json(finding.pause->step) : Json();
  }
  json["sites"] = list_of(finding.sites, [](const auto& site) {
    return site_json(site.first, {{"cost_ns", site.second}});
  });
  json["library_lines"] = list_of(finding.library_lines, [](const auto& line) {
    Json place = place_json(line.first);
    place["cost_ns"] = line.second;
    return place;
  });
  return json;
}

Json line_json(const analysis::LineCost& line) {
  return site_json(line.site,
                   {{"gpu_ns", line.work.ns}, {"count", line.work.count}, {"idle_ns", line.idle_ns}});
}

Json compilations_json(const analysis::Compilations& all) {
  const auto cost = [](const analysis::CompilationCost& each) {
    return Json{{"count", each.count}, {"total_ns", each.ns}, {"evidence", key_of(each.evidence())}};
  };
  Json json = cost(all);
  json["autotuning"] = {{"count", all.autotuning.count}, {"gpu_ns", all.autotuning.ns}};
  json["lines"] = list_of(all.lines, [&](const analysis::Compilations::Line& line) {
    Json own = cost(line);
    own["compiler"] = title_of(line.compiler);
    return site_json(line.site, std::move(own));
  });
  return json;
}

Json slow_step_json(const analysis::SlowStep& step) {
  const auto difference = [](const analysis::SlowStep::Difference& each) {
    Json json{{"part", key_of(each.category)}, {"name", or_null(each.name)}, {"extra_ns", each.extra_ns}};
    json.update(place_json(each.place));
    return json;
  };
  return who_json(step.who, {{"number", step.number},
                             {"duration_ns", step.duration_ns},
                             {"differences", list_of(step.differences, difference)}});
}

Json steps_json(const analysis::Steps& steps) {
  const analysis::Durations& steady = steps.steady;
  return {{"source", key_of(steps.source)},
          {"evidence", key_of(steps.evidence)},
          {"name", steps.name},
          {"count", steps.main().whole.size()},
          {"warm_up", steps.main().warm_up},
          {"durations_ns", list_of(steps.main().whole,
                                   [](const analysis::StepTime& step) { return Json(step.duration_ns); })},
          {"steady_count", steady.count()},
          {"mean_ns", steady.mean()},
          {"deviation_ns", static_cast<uint64_t>(steps.deviation_ns)},
          {"min_ns", steady.min()},
          {"p10_ns", steady.percentile(10)},
          {"median_ns", steady.percentile(50)},
          {"p90_ns", steady.percentile(90)},
          {"max_ns", steady.max()},
          {"breakdown", breakdown_json(steps.breakdown)},
          {"slow", list_of(steps.slow, slow_step_json)}};
}

}  // namespace

Json site_json(const model::Site& site, Json first) {
  first.update(place_json(site.place));
  first.update({{"ranges", or_null(site.ranges)},
                {"operator", or_null(site.operation)},
                {"stack", list_of(site.stack, place_json)}});
  return first;
}

Json who_json(const analysis::ProcessRef& who, const Json& rest) {
  Json json{{"pid", who.pid}, {"rank", or_null(who.rank)}};
  json.update(rest);
  return json;
}

Json answers_json(const analysis::Answers& answers, const ShortNames& names) {
  const auto line = [](const analysis::LineCost& each) {
    Json json = line_json(each);
    json["library_lines"] = list_of(each.library_lines, line_json);
    return json;
  };
  Json all{{"findings",
            list_of(answers.findings, [&](const auto& each) { return finding_json(each, answers, names); })},
           {"findings_of", answers.are_findings_of_steps ? "steps" : "trace"},
           {"breakdown", breakdown_json(answers.breakdown)},
           {"steps", answers.steps ? steps_json(*answers.steps) : Json()},
           {"overhead_ns", answers.overhead_ns ? Json(*answers.overhead_ns) : Json()},
           {"lines", list_of(answers.lines, line)},
           {"compilation", answers.compilations ? compilations_json(*answers.compilations) : Json()}};
  all.update(ranks_json(answers));
  return all;
}

}  // namespace gputap::report
