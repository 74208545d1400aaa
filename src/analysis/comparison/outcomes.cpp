#include "analysis/comparison/outcomes.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "analysis/summary.h"

namespace gputap::analysis {
namespace {

using Side = std::span<const RunCosts>;
using State = FindingOutcome::State;

// Lines move with every edit, and folders with every checkout.
bool is_same_function(const model::Place& a, const model::Place& b) {
  const auto file_of = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  return a.function == b.function && file_of(a.file) == file_of(b.file);
}

// A wait that is mended in one function and shows in another is a new finding.
bool is_same_finding(const Finding& finding, const Finding& other) {
  if (finding.kind != other.kind || finding.pause.has_value() != other.pause.has_value()) return false;
  const bool has_one_place =
      finding.kind == Finding::Kind::kSynchronization ||
      (finding.kind == Finding::Kind::kHostBusy && finding.remedy == Finding::Remedy::kUsual);
  if (!has_one_place || finding.sites.empty() || !finding.sites[0].first.place) return true;
  return std::ranges::none_of(other.sites, [](const auto& site) { return !!site.first.place; }) ||
         std::ranges::any_of(other.sites, [&](const auto& site) {
           return is_same_function(site.first.place, finding.sites[0].first.place);
         });
}

// Of a step where the findings are of those, else of the devices' span.
double cost_of(const Finding& finding, const RunCosts& run) {
  return finding.share *
         (run.summary->answers.are_findings_of_steps && run.steps ? run.steps->mean_ns : run.span_ns);
}

struct Presence {
  bool is_usual(Side side) const { return 2 * runs >= side.size(); }

  size_t runs = 0;
  // Means over those.
  double share = 0;
  double cost_ns = 0;
};

Presence presence_of(const Finding& finding, Side side) {
  Presence presence;
  for (const RunCosts& run : side) {
    const std::vector<Finding>& all = run.summary->answers.findings;
    const auto same =
        std::ranges::find_if(all, [&](const Finding& each) { return is_same_finding(finding, each); });
    if (same == all.end()) continue;
    const auto runs = static_cast<double>(++presence.runs);
    presence.share += (same->share - presence.share) / runs;
    presence.cost_ns += (cost_of(*same, run) - presence.cost_ns) / runs;
  }
  return presence;
}

// Whether the kernel that a finding names takes nearly as long as it did, or the kernels that it would fuse
// are still launched.
bool is_still_run(const Finding& finding, const RunCosts& before, const RunCosts& after) {
  constexpr double kLeastShare = 0.8;
  const auto ns_in = [&](const RunCosts& run) {
    const RunCosts::Rows& kernels = run.rows_of(Dimension::kKernel);
    const auto row = kernels.find({finding.name});
    return row == kernels.end() ? 0 : (before.steps && after.steps ? row->second.step : row->second.whole).ns;
  };
  const auto launches = [&](const RunCosts& run) {
    const std::optional<Steps>& steps = run.summary->answers.steps;
    return before.steps && after.steps
               ? static_cast<double>(steps->kernels) / static_cast<double>(steps->steady.count())
               : run.busy.whole.count;
  };
  const bool fuses = finding.kind == Finding::Kind::kUnfusedAttention ||
                     finding.kind == Finding::Kind::kUnfusedOptimizer ||
                     finding.kind == Finding::Kind::kUnfusedKernels;
  if (fuses && 4 * std::abs(launches(before) - launches(after)) < static_cast<double>(finding.count))
    return true;
  return finding.is_of_busy_gpu() && ns_in(after) > kLeastShare * ns_in(before);
}

bool has_failed_run(Side side) {
  return std::ranges::any_of(side, [](const RunCosts& run) { return !run.failure.empty(); });
}

State state_of(const Finding& finding, const Presence& then, const Presence& now, Side before, Side after) {
  if (now.is_usual(after)) return 2 * now.cost_ns < then.cost_ns ? State::kSmaller : State::kRemains;
  if (has_failed_run(after)) return State::kUnknown;
  return is_still_run(finding, before[0], after[0]) ? State::kHidden : State::kGone;
}

double time_of(Side side, bool is_of_steps, bool is_untraced) {
  double total_ns = 0;
  for (const RunCosts& run : side) {
    const std::optional<Replay>& replay = run.summary->replay;
    const Breakdown& all = run.summary->answers.breakdown;
    double own_share = 1;
    if (is_untraced && replay && replay->untraced_ns && replay->is_of_steps == is_of_steps) {
      own_share = static_cast<double>(*replay->untraced_ns) /
                  static_cast<double>(std::max<uint64_t>(replay->replayed_ns, 1));
    } else if (is_untraced && !is_of_steps && all.total() != 0) {
      own_share = static_cast<double>(all.without_recording().total()) / static_cast<double>(all.total());
    }
    total_ns += own_share * (is_of_steps ? run.steps->mean_ns : run.span_ns);
  }
  return total_ns / static_cast<double>(side.size());
}

std::optional<double> gain_between(Side before, Side after, bool is_of_steps, bool have_same_steps) {
  if ((is_of_steps && !have_same_steps) || has_failed_run(before) || has_failed_run(after))
    return std::nullopt;
  const auto has_estimate = [](const RunCosts& run) { return run.summary->answers.overhead_ns.has_value(); };
  const bool is_untraced =
      std::ranges::all_of(before, has_estimate) && std::ranges::all_of(after, has_estimate);
  return time_of(before, is_of_steps, is_untraced) - time_of(after, is_of_steps, is_untraced);
}

}  // namespace

std::optional<FindingOutcome::Against> FindingOutcome::against_prediction() const {
  if (!gained_ns || !finding->gain) return std::nullopt;
  return *gained_ns < static_cast<double>(finding->gain->low_ns)    ? Against::kLess
         : *gained_ns > static_cast<double>(finding->gain->high_ns) ? Against::kMore
                                                                    : Against::kWithin;
}

std::vector<FindingOutcome> finding_outcomes(Side before, Side after, bool have_same_steps) {
  const auto lacks_summary = [](const RunCosts& run) { return run.summary == nullptr; };
  if (std::ranges::any_of(before, lacks_summary) || std::ranges::any_of(after, lacks_summary)) return {};
  std::vector<FindingOutcome> outcomes;
  const auto for_each_unlisted = [&](Side side, const auto& add) {
    for (const RunCosts& run : side) {
      for (const Finding& finding : run.summary->answers.findings) {
        const bool is_listed = std::ranges::any_of(
            outcomes, [&](const FindingOutcome& each) { return is_same_finding(*each.finding, finding); });
        if (const Presence own = presence_of(finding, side); !is_listed && own.is_usual(side))
          add(outcomes.emplace_back(FindingOutcome{run.summary.get(), &finding, State::kNew, own.share}),
              own);
      }
    }
  };
  for_each_unlisted(before, [&](FindingOutcome& outcome, const Presence& then) {
    const Presence now = presence_of(*outcome.finding, after);
    outcome.share_after = now.is_usual(after) ? now.share : 0;
    outcome.state = state_of(*outcome.finding, then, now, before, after);
    if (outcome.was_remedied() && outcome.finding->has_cost())
      outcome.gained_ns =
          gain_between(before, after, outcome.summary->answers.are_findings_of_steps, have_same_steps);
  });
  for_each_unlisted(after, [](const FindingOutcome& /*outcome*/, const Presence& /*now*/) {});
  return outcomes;
}

}  // namespace gputap::analysis
