// What became of the earlier run's findings, and what that gained.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/comparison/run_costs.h"
#include "analysis/findings.h"

namespace gputap::analysis {

struct FindingOutcome {
  // The work of a hidden one is still done, but something else is the limit now. Nothing is known where the
  // later run failed before it could show the finding.
  enum class State : uint8_t { kGone, kSmaller, kRemains, kHidden, kNew, kUnknown };
  enum class Against : uint8_t { kLess, kWithin, kMore };

  bool was_remedied() const { return state == State::kGone || state == State::kSmaller; }
  // Absent without both a prediction and a measurement.
  std::optional<Against> against_prediction() const;

  // Of the first run that has it: an earlier one, unless it is new.
  const Summary* summary = nullptr;
  const Finding* finding = nullptr;
  State state{};
  // Of the later side's time, the mean.
  double share_after = 0;
  // Where it was remedied: by how much a step, or the trace, became shorter, with recording's overhead taken
  // out of both. It is the same for all findings that were.
  std::optional<double> gained_ns;
};

// `have_same_steps` says whether the two sides' steps can be compared.
std::vector<FindingOutcome> finding_outcomes(std::span<const RunCosts> before,
                                             std::span<const RunCosts> after, bool have_same_steps);

}  // namespace gputap::analysis
