// One figure of two sides, each of one run or several.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/comparison/noise.h"
#include "analysis/comparison/run_costs.h"

namespace gputap::analysis {

struct Change {
  double delta_ns() const { return after_ns - before_ns; }
  double percent(double ns) const { return 100 * ns / before_ns; }
  bool is_significant() const { return std::abs(delta_ns()) > margin_ns; }

  std::string name;
  // Means over each side's runs.
  double before_ns = 0;
  double after_ns = 0;
  // Half the width of the interval around the difference.
  double margin_ns = 0;
  // Kernels, copies and fills. Both are 0 for any other time.
  double before_count = 0;
  double after_count = 0;
};

class Sides {
 public:
  using Figure = std::function<RunCosts::Cost(const RunCosts&)>;
  using Margin = std::function<double(const Noise&, const RunCosts& before, const RunCosts& after)>;

  // Each side has a run at least.
  Sides(std::span<const RunCosts> first, std::span<const RunCosts> second, bool are_steps_alike);

  // `margin` is for one run a side. Further runs replace it with the spread between them.
  Change change(std::string name, const Figure& figure, const Margin& margin, double risk = kRisk) const;

  std::span<const RunCosts> before;
  std::span<const RunCosts> after;

 private:
  // Of pairs of runs, in which every run takes part.
  std::vector<Noise> noises_;
};

}  // namespace gputap::analysis
