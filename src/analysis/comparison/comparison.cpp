#include "analysis/comparison/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "analysis/comparison/statistics.h"

namespace gputap::analysis {
namespace {

using Runs = std::span<const RunCosts>;
using StepKinds = Comparison::StepKinds;

// Two sides are the same only where a change of this many percent is ruled out.
constexpr double kSameWithin = 10;

bool any_run(Runs runs, bool (*holds)(const RunCosts&)) { return std::ranges::any_of(runs, holds); }
bool any_run(const Comparison& both, bool (*holds)(const RunCosts&)) {
  return any_run(both.before, holds) || any_run(both.after, holds);
}
bool has_failed(const RunCosts& run) { return !run.failure.empty(); }
bool is_excerpt(const RunCosts& run) { return run.is_excerpt; }
bool misses_events(const RunCosts& run) { return run.lost_events != 0 || !run.problem.empty(); }

double mean_of(Runs runs, double (*figure)(const RunCosts&)) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), figure);
  return mean(values);
}
double step_count(const RunCosts& run) { return static_cast<double>(run.steps->count); }
// Whether a last, partial step counts can differ between runs.
bool has_fewer_steps(Runs runs, Runs others) {
  return mean_of(runs, step_count) + 1 < mean_of(others, step_count);
}

// Steps that were found in different ways are still the same iterations if there are as many.
StepKinds step_kinds_of(const Comparison& both) {
  if (any_run(both, [](const RunCosts& run) { return !run.steps; })) return StepKinds::kMissing;
  const RunCosts& first = both.before[0];
  StepKinds kinds = StepKinds::kSame;
  for (const Runs runs : {Runs(both.before), Runs(both.after)}) {
    for (const RunCosts& run : runs) {
      if (run.steps->is_from_ranges == first.steps->is_from_ranges && run.steps->name == first.steps->name)
        continue;
      if (std::abs(step_count(run) - step_count(first)) > 1) return StepKinds::kDifferent;
      if (run.steps->is_from_ranges || first.steps->is_from_ranges) kinds = StepKinds::kRenamed;
    }
  }
  return kinds;
}

double typical_step(const RunCosts& run) {
  const auto steady = std::span(run.steps->durations_ns).subspan(run.steps->warm_up);
  return midmean({steady.begin(), steady.end()});
}

Change time_change(const Sides& sides, std::string name, double (*time)(const RunCosts&),
                   double (Noise::*margin)() const) {
  return sides.change(
      std::move(name), [&](const RunCosts& run) { return RunCosts::Cost{time(run)}; },
      [&](const Noise& noise, const RunCosts&, const RunCosts&) { return (noise.*margin)(); });
}

Change busy_change(const Sides& sides, bool is_by_step) {
  return sides.change(
      "busy",
      [&](const RunCosts& run) {
        return is_by_step ? run.busy.step : RunCosts::Cost{run.busy_ns, run.busy.whole.count};
      },
      [&](const Noise& noise, const RunCosts&, const RunCosts&) {
        return is_by_step ? noise.busy_in_step() : noise.busy();
      });
}

std::vector<Measure> measures_of(const Comparison& both, const Sides& sides) {
  const auto step = [](const RunCosts& run) { return run.steps->mean_ns; };
  const auto span = [](const RunCosts& run) { return run.span_ns; };
  const auto duration = [](const RunCosts& run) { return *run.duration_ns; };
  std::vector<Measure> measures;
  if (both.has_steps()) {
    measures.push_back(
        {Measure::Kind::kStep,
         time_change(sides, "step", step, &Noise::step),
         {time_change(sides, "typical", typical_step, &Noise::typical_step), busy_change(sides, true)}});
  }
  measures.push_back(
      {Measure::Kind::kSpan, time_change(sides, "span", span, &Noise::span), {busy_change(sides, false)}});
  if (!any_run(both, [](const RunCosts& run) { return !run.duration_ns; }))
    measures.push_back(
        {Measure::Kind::kDuration, time_change(sides, "duration", duration, &Noise::duration)});
  return measures;
}

// Whether the span has changed mostly for another reason than the steps' pace or number.
bool is_change_outside_steps(const Comparison& both) {
  if (both.judged.size() < 2 || any_run(both.after, has_failed)) return false;
  const auto all_steps = [](const RunCosts& run) { return run.steps->mean_ns * step_count(run); };
  const double inside = mean_of(both.after, all_steps) - mean_of(both.before, all_steps);
  const Measure& span = both.judged[1];
  return span.proven_ns() != 0 && std::abs(span.change.delta_ns() - inside) > std::abs(inside);
}

// Without steps, a run that stopped early shows as far fewer launches, and none of a new kernel.
bool has_done_less(const Comparison& both) {
  if (both.has_steps()) return has_fewer_steps(both.after, both.before);
  const auto launches = [](const RunCosts& run) { return run.busy.whole.count; };
  const RunCosts::Rows& known = both.before[0].rows_of(Dimension::kKernel);
  return mean_of(both.after, launches) < 0.95 * mean_of(both.before, launches) &&
         std::ranges::all_of(both.after[0].rows_of(Dimension::kKernel),
                             [&](const auto& row) { return known.contains(row.first); });
}

std::pair<Comparison::Verdict, Comparison::Doubt> verdict_of(const Comparison& both) {
  using enum Comparison::Verdict;
  using enum Comparison::Doubt;
  if (any_run(both.after, has_failed)) return {kFailed, kNone};
  if (both.judged.empty()) return {kUnclear, kNoCommonGround};
  if (both.slower_than(0) != nullptr) return {kSlower, kNone};
  if (std::ranges::any_of(both.judged, [](const Measure& each) { return each.proven_ns() < 0; })) {
    if (any_run(both.after, misses_events)) return {kUnclear, kMissingEvents};
    if (!any_run(both, is_excerpt) && has_done_less(both)) return {kUnclear, kLessWork};
    return {kFaster, kNone};
  }
  // Start-up always varies too much to rule a change out, so the other measures need only look unchanged.
  const Change& first = both.judged[0].change;
  const auto looks_changed = [](const Measure& each) {
    return each.kind == Measure::Kind::kSpan &&
           each.change.percent(std::abs(each.change.delta_ns())) > kSameWithin;
  };
  if (first.percent(std::abs(first.delta_ns()) + first.margin_ns) > kSameWithin ||
      std::ranges::any_of(both.judged, looks_changed))
    return {kUnclear, kNoise};
  return {kSame, kNone};
}

std::map<std::string, std::string> settings_of(Runs runs) {
  std::map<std::string, std::set<std::string>> values;
  for (const RunCosts& run : runs) {
    for (const auto& [key, all] : run.settings) values[key].insert(all.begin(), all.end());
  }
  std::map<std::string, std::string> settings;
  for (const auto& [key, all] : values) {
    for (const std::string& value : all)
      settings[key] += (settings[key].empty() || value.empty() ? "" : ", ") + value;
  }
  return settings;
}

std::vector<Comparison::Setting> differing_settings(const Comparison& both) {
  std::map<std::string, std::string> earlier = settings_of(both.before);
  std::map<std::string, std::string> later = settings_of(both.after);
  for (const auto& [name, value] : later) earlier.try_emplace(name);
  std::vector<Comparison::Setting> settings;
  for (const auto& [name, value] : earlier) {
    if (value != later[name]) settings.push_back({name, value, later[name]});
  }
  return settings;
}

}  // namespace

const Change* Measure::best_witness() const {
  const Change* best = nullptr;
  for (const Change& witness : witnesses) {
    // Else the two have not moved together, as where more work fits into idle time.
    const bool is_like = witness.delta_ns() * change.delta_ns() > 0 &&
                         std::abs(std::log(witness.delta_ns() / change.delta_ns())) < std::log(3);
    if (witness.is_significant() && is_like &&
        (best == nullptr || std::abs(witness.delta_ns()) > std::abs(best->delta_ns())))
      best = &witness;
  }
  return best;
}

double Measure::proven_ns() const {
  if (change.is_significant()) return change.delta_ns();
  const Change* witness = best_witness();
  return witness == nullptr ? 0 : change.delta_ns() * std::min(1.0, witness->delta_ns() / change.delta_ns());
}

const Measure* Comparison::slower_than(double percent) const {
  const auto found = std::ranges::find_if(
      judged, [&](const Measure& each) { return each.change.percent(each.proven_ns()) > percent; });
  return found != judged.end() ? &*found : nullptr;
}

Comparison compare(std::vector<RunCosts> before, std::vector<RunCosts> after) {
  Comparison both{.before = std::move(before), .after = std::move(after)};
  for (RunCosts& run : both.before) follow_moved_lines(run, both.after[0]);
  both.step_kinds = step_kinds_of(both);
  const Sides sides(both.before, both.after, both.has_steps());
  both.measures = measures_of(both, sides);
  both.judged = both.measures;
  // Without steps, excerpts have only their totals to go by.
  if (any_run(both.before, has_failed) || (both.has_steps() && any_run(both, is_excerpt)))
    both.judged.resize(both.has_steps() ? 1 : 0);
  std::tie(both.verdict, both.doubt) = verdict_of(both);

  both.is_by_step = both.has_steps() && !is_change_outside_steps(both);
  const Measure& overall = both.measures[both.has_steps() && !both.is_by_step ? 1 : 0];
  both.overall = overall.change;
  both.busy = overall.witnesses.back();
  both.tables = change_tables(sides, both.is_by_step);
  both.settings = differing_settings(both);
  both.findings = finding_outcomes(both.before, both.after, both.has_steps());
  if (!both.is_by_step || overall.proven_ns() != 0) {
    both.main = main_dimension(
        both.tables, std::ranges::count(both.settings, "back end", &Comparison::Setting::name) != 0);
  }
  return both;
}

}  // namespace gputap::analysis
