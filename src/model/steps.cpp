#include "model/steps.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "base/parallel.h"
#include "model/step_jit.h"
#include "model/step_loops.h"
#include "model/step_optimizer.h"
#include "model/step_patterns.h"
#include "model/step_ranges.h"

namespace gputap::model {
namespace step_rules {
namespace {

constexpr std::string_view kKinetoStep = "ProfilerStep#";

// A source, and for ranges their name.
using Rule = std::pair<StepSource, std::string_view>;

Rule rule_of(const ProcessSteps& steps) {
  return {steps.source, steps.source == StepSource::kRanges ? std::string_view(steps.name) : ""};
}

// Whether the program's own ranges go before what another rule found. Finer ones are parts of its steps, and
// coarser ones than an optimizer's hold several.
bool outranks(const Partition& partition, const ProcessSteps& other) {
  const size_t count = partition.steps.spans.size();
  if (are_alike(count, other.spans.size())) return true;
  if (other.source == StepSource::kOptimizer) return false;
  if (partition.is_named_step) return partition.share >= 0.2;
  return count < other.spans.size() && partition.share >= 0.5;
}

// Asks the rules, the surest first, until each process of a file has steps.
class StepFinder {
 public:
  StepFinder(const trace::Trace& trace, const Names& names, const trace::RangeNames& range_names)
      : trace_(trace),
        names_(names),
        families_(range_names),
        frames_(trace.processes().size()),
        steps_(trace.processes().size()) {
    for (const Frame& frame : trace.all<Frame>()) frames_[frame.process].push_back(&frame);
  }

  std::vector<ProcessSteps> find(std::string_view chosen_range) {
    std::vector<uint32_t> all(steps_.size() - 1);
    std::iota(all.begin(), all.end(), 1);
    for_each_file(all, [&](Search& search) {
      if (chosen_range.empty()) return find_best(search);
      take(search, chosen_ranges(search, families_.names(), chosen_range, Evidence::kRecorded));
    });
    if (chosen_range.empty()) give_ranks_one_rule();
    return std::move(steps_);
  }

 private:
  void for_each_file(std::span<const uint32_t> processes, const std::function<void(Search&)>& work) const {
    std::vector<std::vector<uint32_t>> by_file(trace_.files().size());
    for (const uint32_t process : processes) by_file[trace_.processes()[process].file].push_back(process);
    for_each_in_parallel(by_file.size(), [&](size_t file) {
      Search search{trace_, names_, static_cast<uint32_t>(file), std::move(by_file[file])};
      if (!search.processes.empty()) work(search);
    });
  }

  // Those processes are searched no further.
  void take(Search& search, Found found) {
    std::erase_if(search.processes, [&](uint32_t process) { return found.contains(process); });
    for (auto& [process, steps] : found) steps_[process] = std::move(steps);
  }

  void find_best(Search& search) {
    take(search, chosen_ranges(search, families_.names(), kKinetoStep, Evidence::kRecorded));
    if (search.processes.empty()) return;
    std::map<uint32_t, Partition> partitions = partitions_by_ranges(search, families_);
    std::erase_if(search.processes, [&](uint32_t process) {
      const auto own = partitions.find(process);
      return own != partitions.end() && own->second.is_named_step && own->second.share >= 0.75;
    });
    infer(search);
    for (auto& [process, partition] : partitions) {
      ProcessSteps& steps = steps_[process];
      if (steps.spans.empty() ? partition.stands_alone : outranks(partition, steps))
        steps = std::move(partition.steps);
    }
  }

  // Without the program's own ranges.
  void infer(Search search) {
    SitesByProcess sites;
    for (const uint32_t process : search.processes) {
      if (!frames_[process].empty()) sites.try_emplace(process, trace_, frames_[process]);
    }
    const auto ask = [&](const auto& rule) {
      if (search.processes.empty()) return;
      Found found = rule();
      for (auto& [process, steps] : found) {
        // Else what looks like the loop's beginning may lie inside a step.
        if (!is_recorded_from_start(trace_, process, steps.spans.front().begin))
          steps.spans.erase(steps.spans.begin());
      }
      take(search, std::move(found));
    };
    ask([&] { return steps_by_optimizer(search, sites, families_); });
    ask([&] { return steps_by_jitted_functions(search, families_.names()); });
    ask([&] { return steps_by_loops(search, sites); });
    ask([&] { return steps_by_python_calls(search); });
    ask([&] { return steps_by_patterns(search); });
  }

  // Steps of different kinds cannot be compared, so the rule of most ranks holds for all.
  void give_ranks_one_rule() {
    std::vector<uint32_t> ranks;
    std::map<Rule, size_t> votes;
    for (uint32_t process = 1; process < steps_.size(); ++process) {
      if (!trace_.process(process).rank || steps_[process].spans.empty()) continue;
      ranks.push_back(process);
      ++votes[rule_of(steps_[process])];
    }
    if (votes.size() < 2) return;
    const Rule rule =
        std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })->first;
    std::erase_if(ranks, [&](uint32_t process) { return rule_of(steps_[process]) == rule; });
    for (const uint32_t process : ranks) steps_[process] = {};
    for_each_file(ranks, [&](Search& search) {
      if (rule.first != StepSource::kRanges) return infer(search);
      take(search, chosen_ranges(search, families_.names(), rule.second, Evidence::kInferred));
    });
    for (const uint32_t process : ranks) {
      if (rule_of(steps_[process]) != rule) steps_[process] = {};
    }
  }

  const trace::Trace& trace_;
  const Names& names_;
  Families families_;
  // These two are by process. A file's thread writes only the steps of its own.
  std::vector<std::vector<const Frame*>> frames_;
  std::vector<ProcessSteps> steps_;
};

}  // namespace
}  // namespace step_rules

bool is_recorded_from_start(const trace::Trace& trace, uint32_t process, uint64_t until_ns) {
  const trace::ProcessInfo& own = trace.processes()[process];
  return trace.selection().from_ns == 0 && own.windows.is_recorded(0, until_ns) &&
         trace.files()[own.file].windows.is_recorded(0, until_ns);
}

std::vector<ProcessSteps> find_steps(const trace::Trace& trace, const Names& names,
                                     const trace::RangeNames& range_names, std::string_view chosen_range) {
  return step_rules::StepFinder(trace, names, range_names).find(chosen_range);
}

}  // namespace gputap::model
