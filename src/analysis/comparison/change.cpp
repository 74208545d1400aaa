#include "analysis/comparison/change.h"

#include <algorithm>
#include <utility>

#include "analysis/comparison/statistics.h"

namespace gputap::analysis {

Sides::Sides(std::span<const RunCosts> first, std::span<const RunCosts> second, bool are_steps_alike)
    : before(first), after(second) {
  for (size_t pair = 0; pair < std::max(before.size(), after.size()); ++pair)
    noises_.emplace_back(before[pair % before.size()], after[pair % after.size()], are_steps_alike);
}

Change Sides::change(std::string name, const Figure& figure, const Margin& margin, double risk) const {
  const auto times_of = [&](std::span<const RunCosts> runs, double& mean_count) {
    std::vector<double> times;
    for (const RunCosts& run : runs) {
      const RunCosts::Cost cost = figure(run);
      times.push_back(cost.ns);
      mean_count += cost.count;
    }
    mean_count /= static_cast<double>(runs.size());
    return times;
  };
  Change change{.name = std::move(name)};
  const std::vector<double> earlier = times_of(before, change.before_count);
  const std::vector<double> later = times_of(after, change.after_count);
  std::vector<double> assumed(noises_.size());
  for (size_t pair = 0; pair < noises_.size(); ++pair)
    assumed[pair] = margin(noises_[pair], before[pair % before.size()], after[pair % after.size()]);
  change.before_ns = mean(earlier);
  change.after_ns = mean(later);
  change.margin_ns = margin_between_runs(earlier, later, mean(assumed), risk);
  return change;
}

}  // namespace gputap::analysis
