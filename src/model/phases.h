// How one process's time divides into phases.
#pragma once

#include <array>
#include <vector>

#include "model/evidence.h"
#include "model/phase.h"
#include "trace/interval.h"

namespace gputap::model {

struct PhaseTotal {
  // 0 for kOther and kSetup.
  uint64_t passes = 0;
  // With the waits for a device. The phases' add up to the time from the process's first call to its last.
  uint64_t host_ns = 0;
};

// By Phase.
using PhaseTotals = std::array<PhaseTotal, kPhaseCount>;

// One prompt, or a batch of them, as the host worked on it.
struct Generation {
  // Empty where the trace, or a window of it, begins later.
  trace::Interval prefill;
  std::vector<trace::Interval> decodes;
  // Of one sequence.
  uint64_t prompt_tokens = 0;
  uint64_t sequences = 0;
};

struct ProcessPhases {
  const PhaseTotal& operator[](Phase phase) const { return totals[static_cast<size_t>(phase)]; }

  // Without it, the rest is empty.
  bool is_known = false;
  // Inferred where only the names of files and functions told.
  Evidence evidence = Evidence::kInferred;
  PhaseTotals totals{};
  // By StepId less 1. A step's backward passes are its micro-batches.
  std::vector<PhaseTotals> steps;
  // Each holds all the passes between two stretches of training.
  std::vector<trace::Interval> evaluations;
  std::vector<Generation> generations;
};

}  // namespace gputap::model
