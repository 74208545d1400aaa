// A standard deviation from one pass over the values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace gputap::analysis {

struct Moments {
  void add(double value) {
    sum += value;
    squares += value * value;
  }

  // Of `count` values, of which those that were not added are 0.
  double deviation(size_t count) const {
    const auto n = static_cast<double>(count);
    return count < 2 ? 0 : std::sqrt(std::max(0.0, squares - sum * sum / n) / (n - 1));
  }

  double sum = 0;
  double squares = 0;
};

}  // namespace gputap::analysis
