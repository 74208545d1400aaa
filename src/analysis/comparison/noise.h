// By how much two runs of one program can differ, judged from one run a side: by the spread of their steps,
// and by what is usual for each kind of time. docs/diff.md gives the figures to users.
#pragma once

#include <cstddef>

#include "analysis/comparison/run_costs.h"

namespace gputap::analysis {

inline constexpr double kConfidence = 0.99;
inline constexpr double kRisk = 1 - kConfidence;

// Margins in nanoseconds.
class Noise {
 public:
  // With `are_steps_alike`, both runs have steps, and of one kind.
  Noise(const RunCosts& before, const RunCosts& after, bool are_steps_alike);

  // These four need steps that are alike.
  double step() const { return step_; }
  double typical_step() const { return typical_step_; }
  double busy_in_step() const { return busy_in_step_; }
  double work_in_step(const RunCosts::Row& before, const RunCosts::Row& after, double risk) const;

  // Of whole runs.
  double busy() const { return busy_; }
  double span() const { return span_; }
  double duration() const { return duration_; }
  static double work_in_run(const RunCosts::Row& before, const RunCosts::Row& after);

 private:
  void judge_steps(const RunCosts& before, const RunCosts& after);

  size_t before_steps_ = 0;
  size_t after_steps_ = 0;
  double step_ = 0;
  double typical_step_ = 0;
  double busy_in_step_ = 0;
  double busy_ = 0;
  double span_ = 0;
  double duration_ = 0;
};

}  // namespace gputap::analysis
