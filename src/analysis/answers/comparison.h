// What changed between two runs.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "analysis/summary.h"

namespace gputap::analysis {

inline constexpr double kConfidence = 0.99;

struct Change {
  double delta_ns() const { return after_ns - before_ns; }
  // Without an interval, any difference counts.
  bool is_significant() const { return std::abs(delta_ns()) > margin_ns.value_or(0); }

  std::string name;
  double before_ns = 0;
  double after_ns = 0;
  // Half the width of the interval around the difference.
  std::optional<double> margin_ns;
  // Kernels, copies and fills. Both are 0 for idle time.
  double before_count = 0;
  double after_count = 0;
};

// The ways to match two runs' time, the most telling first.
enum class Dimension : uint8_t { kOperator, kKernel, kLine, kRange, kIdle };
inline constexpr size_t kDimensionCount = 5;

struct Comparison {
  struct Setting {
    std::string name;
    std::string before;
    std::string after;
  };

  // Times are then means for a steady step. Else they are of the whole traces.
  bool is_by_step = false;
  // A step's duration, or the devices' spans.
  Change overall;
  // The devices' busy time.
  Change busy;
  // Each the greatest first.
  std::array<std::vector<Change>, kDimensionCount> changes;
  // The dimension whose first change is the main difference.
  std::optional<Dimension> main;
  // Of devices, drivers and libraries, those that differ.
  std::vector<Setting> settings;
};

Comparison compare(const Summary& before, const Summary& after);

}  // namespace gputap::analysis
