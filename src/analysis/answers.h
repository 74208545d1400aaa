// What the report says about causes: where the time went, which code it belongs to, and what to fix.
#pragma once

#include <optional>
#include <vector>

#include "analysis/compilations.h"
#include "analysis/device_faults.h"
#include "analysis/findings.h"
#include "analysis/framework.h"
#include "analysis/gpu_times.h"
#include "analysis/memory_peaks.h"
#include "analysis/ranks/rank_answers.h"
#include "analysis/steps.h"
#include "model/program.h"

namespace gputap::analysis {

struct Answers : RankAnswers {
  // The time that the findings are of, which is the program's own.
  Breakdown basis() const {
    return (are_findings_of_steps ? steps->breakdown : breakdown).without_recording();
  }

  // A fault, a lack of memory, a hang or a straggler first, as the cause of the rest. Then by their gain.
  std::vector<Finding> findings;
  bool are_findings_of_steps = false;
  Breakdown breakdown;
  std::optional<Steps> steps;
  // What recording added to a steady step, or without steps to the trace. Absent where it has no estimate.
  std::optional<uint64_t> overhead_ns;
  std::vector<LineCost> lines;
  Framework framework;
  std::optional<Compilations> compilations;
  model::Program program;
  MemoryAnswers memory;
  std::vector<DeviceFault> faults;
  // Its ids are the model's.
  CostTable costs;
};

}  // namespace gputap::analysis
