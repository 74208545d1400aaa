// What changed between two sides, each of one run or several.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/comparison/change.h"
#include "analysis/comparison/outcomes.h"
#include "analysis/comparison/run_costs.h"
#include "analysis/comparison/tables.h"

namespace gputap::analysis {

// A time that the verdict and the gate look at.
struct Measure {
  enum class Kind : uint8_t { kStep, kSpan, kDuration };

  // The part of the change that is no noise: all of it, as much as a witness bears out, or 0.
  double proven_ns() const;
  // The witness that bears out the most, if any does.
  const Change* best_witness() const;

  Kind kind{};
  Change change;
  // Steadier parts of the same time. The last is the busy time.
  std::vector<Change> witnesses;
};

struct Comparison {
  enum class Verdict : uint8_t { kSame, kSlower, kFaster, kUnclear, kFailed };
  // Why a verdict is unclear.
  enum class Doubt : uint8_t { kNone, kNoise, kLessWork, kMissingEvents, kNoCommonGround };
  enum class StepKinds : uint8_t { kMissing, kSame, kRenamed, kDifferent };

  struct Setting {
    std::string name;
    std::string before;
    std::string after;
  };

  bool has_steps() const { return step_kinds == StepKinds::kSame || step_kinds == StepKinds::kRenamed; }
  // Of the measures that are judged, the first with a proven slowdown above `percent`.
  const Measure* slower_than(double percent) const;
  bool fails_gate(double percent) const {
    return verdict == Verdict::kFailed || slower_than(percent) != nullptr;
  }

  std::vector<RunCosts> before;
  std::vector<RunCosts> after;
  Verdict verdict{};
  Doubt doubt{};
  StepKinds step_kinds{};
  // All that both sides have, in the order of their kinds.
  std::vector<Measure> measures;
  // Those of whole runs are left out where a trace is an excerpt, or a run of `before` failed.
  std::vector<Measure> judged;

  // The rest is then of a mean steady step. Else it is of whole runs, as where most of the change lies
  // outside the steps.
  bool is_by_step = false;
  // A step's duration, or the span.
  Change overall;
  Change busy;
  ChangeTables tables;
  // The dimension whose first change is the main difference.
  std::optional<Dimension> main;
  // Of devices, drivers and libraries, those that differ.
  std::vector<Setting> settings;
  // The earlier side's in their order, and then the new ones.
  std::vector<FindingOutcome> findings;
};

// Each side has a run at least, and each run a span.
Comparison compare(std::vector<RunCosts> before, std::vector<RunCosts> after);

}  // namespace gputap::analysis
