#include "counters/plan.h"

#include <algorithm>
#include <set>

#include "base/words.h"
#include "counters/built_in.h"
#include "counters/nvidia_metrics.h"
#include "counters/passes.h"

namespace gputap::counters {

Plan::Plan(const Catalogue& catalogue, std::span<const std::string> names) {
  if (names.size() > kMaxMetrics) throw UsageError("more than 4,096 counters are asked for");
  Resolver resolver(catalogue);
  for (size_t at = 0; at < names.size(); ++at) {
    const std::string& name = names[at];
    const auto preset = std::find_if(presets().begin(), presets().end(),
                                     [&](const Preset& each) { return equal_but_for_case(each.name, name); });
    if (preset == presets().end() || catalogue.definitions().contains(name)) {
      add(catalogue, resolver, name, at, false);
    } else {
      for (const std::string& member : split_names(preset->metrics))
        add(catalogue, resolver, member, at, true);
    }
  }
  formulas_ = resolver.formulas();
  schedule(catalogue);
}

void Plan::add(const Catalogue& catalogue, Resolver& resolver, const std::string& name, size_t asked_by,
               bool is_optional) {
  if (!resolver.knows(name)) {
    // Advice is slow to find, and only the first is shown.
    gaps_.push_back({name, catalogue.architecture() + " has no counter " + name +
                               (gaps_.size() < 8 ? catalogue.advice_on(name) : "")});
    return;
  }
  const Definition definition = catalogue.find(name).value_or(Definition{name});
  try {
    const size_t result = resolver.resolve(name);
    if (const auto known = std::ranges::find(metrics_, definition.name, &Metric::name);
        known != metrics_.end())
      return known->asked_by.push_back(asked_by);
    const Step& step = resolver.formulas().steps[result];
    metrics_.push_back({definition.name,
                        definition.unit,
                        definition.description,
                        !definition.block.empty() && step.input == Step::Input::kCounter
                            ? std::optional(step.source)
                            : std::nullopt,
                        0,
                        {asked_by}});
    results_.push_back(result);
  } catch (const UsageError& refusal) {
    gaps_.push_back({name, refusal.what(), is_optional});
  }
}

void Plan::schedule(const Catalogue& catalogue) {
  std::set<size_t> steps;
  std::vector<std::vector<uint32_t>> inputs;
  for (const size_t result : results_) {
    inputs.emplace_back();
    for (const size_t step : formulas_.steps_for(result)) {
      steps.insert(step);
      if (formulas_.steps[step].input == Step::Input::kCounter)
        inputs.back().push_back(formulas_.steps[step].source);
    }
  }
  steps_.assign(steps.begin(), steps.end());

  const Passes passes = pack_passes(formulas_.counters, inputs);
  for (const std::vector<uint32_t>& pass : passes.counters) {
    std::vector<Wanted>& run = runs_.emplace_back();
    for (const uint32_t counter : pass) {
      const Definition& definition = formulas_.counters[counter].definition;
      const bool is_own =
          passes.pass_of.at(counter) + 1 == runs_.size() &&
          std::none_of(run.begin(), run.end(), [&](const Wanted& each) { return each.counter == counter; });
      run.push_back({is_own ? counter : Wanted::kUnused,
                     definition.block.empty() ? definition.name : definition.block, definition.event});
    }
  }
  for (size_t metric = 0; metric < metrics_.size(); ++metric) {
    for (const uint32_t counter : inputs[metric])
      metrics_[metric].last_run = std::max(metrics_[metric].last_run, passes.pass_of.at(counter));
  }
  if (catalogue.nvidia() == nullptr || runs_[0].empty()) return;
  replays_ = catalogue.nvidia()->schedule(names_of(runs_[0])).passes;
  for (Wanted& each : runs_[0]) {
    // One that the user named is counted in every launch.
    if (counts_operations(each.name) &&
        std::ranges::find(metrics_, each.name, &Metric::name) == metrics_.end())
      each.event = Wanted::kFollowsWork;
  }
}

std::vector<std::string> split_names(std::string_view list) {
  const std::vector<std::string_view> names = split(list, ",; \t\n");
  return {names.begin(), names.end()};
}

}  // namespace gputap::counters
