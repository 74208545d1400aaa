// What the report says about causes: where the time went, which code it belongs to, and what to fix.
#pragma once

#include <optional>
#include <vector>

#include "analysis/device_faults.h"
#include "analysis/findings.h"
#include "analysis/framework.h"
#include "analysis/gpu_times.h"
#include "analysis/last_states.h"
#include "analysis/memory_peaks.h"
#include "analysis/steps.h"
#include "analysis/straggler.h"

namespace gputap::analysis {

struct Answers {
  // The time that the findings are of.
  const Breakdown& basis() const { return are_findings_of_steps ? steps->breakdown : breakdown; }

  // A fault, a lack of memory, a hang or a straggler first, as the cause of the rest. Then the costliest.
  std::vector<Finding> findings;
  bool are_findings_of_steps = false;
  Breakdown breakdown;
  std::optional<Steps> steps;
  std::vector<LineCost> lines;
  Framework framework;
  MemoryAnswers memory;
  std::vector<DeviceFault> faults;
  std::optional<Straggler> straggler;
  std::vector<LastState> last_states;
  // Its ids are the model's.
  CostTable costs;
};

}  // namespace gputap::analysis
