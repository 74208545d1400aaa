// Scripts rely on these keys. Add to them; never rename or remove one.

#include <array>
#include <cmath>

#include "report/diff.h"
#include "report/diff_findings.h"
#include "report/json_values.h"

namespace gputap::report {
namespace {

Json change_json(const analysis::Change& change) {
  const double delta = change.delta_ns();
  return {
      {"name", change.name},
      {"before_ns", std::llround(change.before_ns)},
      {"after_ns", std::llround(change.after_ns)},
      {"delta_ns", std::llround(delta)},
      {"percent", change.before_ns > 0 ? Json(change.percent(delta)) : Json()},
      {"interval_ns", Json{std::llround(delta - change.margin_ns), std::llround(delta + change.margin_ns)}},
      {"significant", change.is_significant()},
      {"before_count", change.before_count},
      {"after_count", change.after_count}};
}

Json compared_run_json(const analysis::RunCosts& run) {
  return {{"name", run.name},
          {"failure", or_null(run.failure)},
          {"steps", run.steps ? Json(run.steps->count) : Json()},
          {"step_ns", run.steps ? Json(std::llround(run.steps->mean_ns)) : Json()},
          {"peak_memory_bytes", run.peak_bytes != 0 ? Json(run.peak_bytes) : Json()},
          {"span_ns", std::llround(run.span_ns)},
          {"busy_ns", std::llround(run.busy_ns)},
          {"duration_ns", run.duration_ns ? Json(std::llround(*run.duration_ns)) : Json()},
          {"utilization", utilization_json(run.utilization)}};
}

}  // namespace

std::string diff_json(const analysis::Comparison& comparison, const std::vector<std::string>& warnings) {
  constexpr std::array kVerdicts{"same", "slower", "faster", "unclear", "failed"};
  Json json{{"verdict", kVerdicts[static_cast<size_t>(comparison.verdict)]},
            {"reason", verdict_reason(comparison)},
            {"basis", comparison.is_by_step ? "step" : "trace"},
            {"confidence", analysis::kConfidence},
            {"overall", change_json(comparison.overall)},
            {"busy", change_json(comparison.busy)},
            {"step", nullptr},
            {"span", nullptr},
            {"duration", nullptr},
            {"main", nullptr},
            {"warnings", warnings},
            {"before", list_of(comparison.before, compared_run_json)},
            {"after", list_of(comparison.after, compared_run_json)}};
  for (const analysis::Measure& measure : comparison.measures)
    json[measure.change.name] = change_json(measure.change);
  if (comparison.main) {
    const auto dimension = static_cast<size_t>(*comparison.main);
    json["main"] = change_json(comparison.tables[dimension][0]);
    json["main"]["by"] = kDimensions[dimension].one;
  }
  json["findings"] = list_of(comparison.findings, outcome_json);
  json["settings"] = list_of(comparison.settings, [](const analysis::Comparison::Setting& each) {
    return Json{{"name", each.name}, {"before", or_null(each.before)}, {"after", or_null(each.after)}};
  });
  for (size_t dimension = 0; dimension < kDimensions.size(); ++dimension)
    json[kDimensions[dimension].key] = list_of(comparison.tables[dimension], change_json);
  return dump(json);
}

}  // namespace gputap::report
