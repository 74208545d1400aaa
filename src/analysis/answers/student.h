// Welch's interval for the difference of two means.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace gputap::analysis {

struct Sample {
  // Values that are left out of `add` count as 0.
  void add(double value) {
    sum += value;
    squares += value * value;
  }

  double count = 0;
  double sum = 0;
  double squares = 0;
};

class Welch {
 public:
  // `risk` is the chance that the true difference lies outside an interval.
  explicit Welch(double risk) : risk_(risk) {}

  // Half the interval's width. Absent unless both have at least two values.
  std::optional<double> margin(const Sample& first, const Sample& second);

 private:
  double risk_;
  // By degrees of freedom.
  std::map<uint64_t, double> quantiles_;
};

}  // namespace gputap::analysis
