#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "report/diff.h"

namespace gputap::report {
namespace {

using analysis::Comparison;
using analysis::Measure;
using analysis::RunCosts;

// Such as "a step takes 10.2% longer".
std::string measure_clause(const Measure& measure) {
  constexpr std::array kSubjects{"a step", "the GPU's work, from first to last,", "the whole run"};
  const double percent = measure.change.percent(measure.change.delta_ns());
  return fmt::format("{} takes {:.1f}% {}", kSubjects[static_cast<size_t>(measure.kind)], std::abs(percent),
                     percent < 0 ? "less time" : "longer");
}

std::string proof_sentence(const Comparison& comparison, const Measure& measure) {
  std::string text = measure_clause(measure);
  if (!measure.change.is_significant()) {
    const analysis::Change& witness = *measure.best_witness();
    text += fmt::format(", which its {} time bears out with {:+.1f}%", witness.name,
                        witness.percent(witness.delta_ns()));
  }
  if (measure.kind == Measure::Kind::kStep || !comparison.has_steps()) return text;
  if (!comparison.is_by_step) return text + "; most of that is outside the steady steps";
  const std::string before = step_counts_text(comparison.before);
  const std::string after = step_counts_text(comparison.after);
  return before == after ? text : fmt::format("{}, in {} steps instead of {}", text, after, before);
}

std::string noise_sentence(const Comparison& comparison, const Measure& measure) {
  return fmt::format("{}, but runs can differ by {} without any change; {}", measure_clause(measure),
                     duration_text(static_cast<uint64_t>(measure.change.margin_ns)),
                     comparison.before.size() + comparison.after.size() == 2
                         ? "give several runs of each with --before and --after"
                         : "more runs would narrow that");
}

// The judged measure that `size` rates highest. Start-up is too noisy to speak for a run unless it is proven.
const Measure& greatest(const Comparison& comparison, double (*size)(const Measure&)) {
  return *std::ranges::max_element(comparison.judged, {}, [&](const Measure& each) {
    return each.kind == Measure::Kind::kDuration && each.proven_ns() == 0 ? -HUGE_VAL
                                                                          : each.change.percent(size(each));
  });
}

// A step says more than the totals that follow from it.
const Measure& decisive(const Comparison& comparison, double sign) {
  return *std::ranges::find_if(comparison.judged, [&](const Measure& each) {
    return sign * each.proven_ns() > 0 && (comparison.is_by_step || each.kind != Measure::Kind::kStep ||
                                           sign * comparison.judged[1].proven_ns() <= 0);
  });
}

std::string failure_sentence(const RunCosts& run) { return run.name + " failed: " + run.failure; }

std::string steps_origin(const RunCosts& run) {
  return fmt::format(run.steps->is_from_ranges ? fmt::runtime("{} has {} from the range {}")
                                               : fmt::runtime("{} has {} from a pattern that begins with {}"),
                     run.name, counted(run.steps->count, "step"), run.steps->name);
}

void add_warnings(const RunCosts& run, const Comparison& comparison, std::vector<std::string>& warnings) {
  if (run.lost_events != 0)
    warnings.push_back(
        fmt::format("{} lost {}, so its times are too low", run.name, counted(run.lost_events, "event")));
  if (!run.failure.empty()) {
    warnings.push_back(failure_sentence(run));
  } else if (!run.problem.empty()) {
    warnings.push_back(fmt::format("{} is incomplete: {}", run.name, run.problem));
  }
  if (run.has_serialized_kernels)
    warnings.push_back(run.name + " has kernels that were serialised for counters, which changes their pace");
  if (run.has_estimated_kernels)
    warnings.push_back(run.name +
                       " is a light recording, so its kernels' times are less sure than their intervals say");
  if (run.is_excerpt) {
    warnings.push_back(
        run.name + " holds only part of its run, so " +
        (comparison.has_steps() ? "only steps are judged" : "its totals depend on which part"));
  }
}

}  // namespace

std::string step_counts_text(const std::vector<RunCosts>& runs) {
  std::set<size_t> counts;
  for (const RunCosts& run : runs) counts.insert(run.steps ? run.steps->count : 0);
  const std::string most = *counts.rbegin() == 0 ? "none" : count_text(*counts.rbegin());
  return counts.size() == 1 ? most : count_text(*counts.begin()) + " to " + most;
}

std::string verdict_reason(const Comparison& comparison) {
  using enum Comparison::Verdict;
  using enum Comparison::Doubt;
  if (comparison.verdict == kFailed)
    return failure_sentence(
        *std::ranges::find_if(comparison.after, [](const RunCosts& run) { return !run.failure.empty(); }));
  if (comparison.verdict == kSlower) return proof_sentence(comparison, decisive(comparison, 1));
  if (comparison.verdict == kFaster) return proof_sentence(comparison, decisive(comparison, -1));
  switch (comparison.doubt) {
    case kNone:
      return "any change is within what runs differ by";
    case kNoise:
      return noise_sentence(comparison, greatest(comparison, [](const Measure& each) {
                              return std::abs(each.change.delta_ns());
                            }));
    case kLessWork:
      return comparison.has_steps()
                 ? fmt::format("it ran {} steps instead of {}, so less time proves nothing",
                               step_counts_text(comparison.after), step_counts_text(comparison.before))
                 : "it ran the same kernels fewer times, so less time proves nothing";
    case kMissingEvents:
      return "its trace is missing events, so less time proves nothing";
    case kNoCommonGround:
      break;
  }
  return "the earlier run failed, and there are no steps to compare";
}

std::vector<std::string> diff_warnings(const Comparison& comparison) {
  std::vector<std::string> warnings;
  // One run of each kind of steps.
  std::map<std::pair<bool, std::string>, std::string> origins;
  std::vector<const RunCosts*> without_steps;
  for (const auto* runs : {&comparison.before, &comparison.after}) {
    for (const RunCosts& run : *runs) {
      add_warnings(run, comparison, warnings);
      if (run.steps) {
        origins.try_emplace({!run.steps->is_from_ranges, run.steps->name}, steps_origin(run));
      } else {
        without_steps.push_back(&run);
      }
    }
  }
  if (!without_steps.empty()) {
    warnings.push_back(origins.empty() ? "no run has repeating steps, so only whole runs are compared"
                                       : without_steps[0]->name + " has no repeating steps, but " +
                                             origins.begin()->second + ", so only whole runs are compared");
  } else if (comparison.step_kinds != Comparison::StepKinds::kSame) {
    warnings.push_back(fmt::format("the steps are of different kinds: {}, and {}; {}",
                                   origins.begin()->second, origins.rbegin()->second,
                                   comparison.has_steps() ? "they are taken to be the same iterations"
                                                          : "so only whole runs are compared"));
  }
  return warnings;
}

std::string gate_message(const Comparison& comparison, double percent) {
  if (comparison.verdict == Comparison::Verdict::kFailed) return verdict_reason(comparison);
  if (const Measure* slower = comparison.slower_than(percent))
    return fmt::format("slower by more than {:g}%: {}", percent, measure_clause(*slower));
  if (!comparison.judged.empty()) {
    const Measure& worst = greatest(comparison, [](const Measure& each) { return each.change.delta_ns(); });
    if (worst.change.percent(worst.change.delta_ns()) > percent)
      return "passed, but cannot tell: " + noise_sentence(comparison, worst);
  }
  return comparison.verdict == Comparison::Verdict::kUnclear
             ? "passed, but cannot tell: " + verdict_reason(comparison)
             : "";
}

}  // namespace gputap::report
