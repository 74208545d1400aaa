// What a step takes, how much that varies, and what the slow ones had more of.
#pragma once

#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/process_ref.h"
#include "analysis/step_costs.h"
#include "analysis/step_times.h"

namespace gputap::analysis {

struct SlowStep {
  struct Difference {
    TimeCategory category{};
    std::string name;
    model::Place place;
    uint64_t extra_ns = 0;
  };

  ProcessRef who;
  model::StepId number = 0;
  uint64_t duration_ns = 0;
  // From the mean of the other steady steps, the greatest first.
  std::vector<Difference> differences;
};

struct Steps {
  // Some of the time in `breakdown`, as its share of the mean step. Processes and devices need not pair off.
  uint64_t for_each_step(uint64_t ns) const;
  // The process with the most steps. Ranks wait for each other, so it stands for all.
  const StepLog& main() const { return logs[main_log]; }

  std::vector<StepLog> logs;
  size_t main_log = 0;
  // Of that process.
  model::StepSource source{};
  model::Evidence evidence{};
  std::string name;

  // The rest is of all processes' steady steps.
  Durations steady;
  double deviation_ns = 0;
  uint64_t kernels = 0;
  uint64_t kernel_ns = 0;
  Breakdown breakdown;
  // The five slowest, the slowest first.
  std::vector<SlowStep> slow;
  // The costs of those, and of any other that lost enough time to sway a finding.
  std::vector<std::pair<StepTime, RowAmounts>> outliers;
};

// The table's steady amounts hold all steps when it is called, and only the steady ones afterwards.
Steps summarise_steps(const model::Model& model, std::vector<StepLog> logs, CostTable& table);

}  // namespace gputap::analysis
