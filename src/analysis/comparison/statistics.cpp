#include "analysis/comparison/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/comparison/student.h"
#include "base/median.h"

namespace gputap::analysis {
namespace {

// The sum of the products of each value's distance from the mean with that of the one `lag` places on.
double sum_of_products(std::span<const double> values, size_t lag = 0) {
  const double centre = mean(values);
  double sum = 0;
  for (size_t index = lag; index < values.size(); ++index)
    sum += (values[index] - centre) * (values[index - lag] - centre);
  return sum;
}

}  // namespace

double mean(std::span<const double> values) {
  if (values.empty()) return 0;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double midmean(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t quarter = values.size() / 4;
  return mean(std::span(values).subspan(quarter, values.size() - 2 * quarter));
}

double robust_deviation(std::vector<double> values) {
  constexpr double kOfNormalDistribution = 1.4826;
  if (values.empty()) return 0;
  const double centre = upper_median(values);
  for (double& value : values) value = std::abs(value - centre);
  return kOfNormalDistribution * upper_median(values);
}

double welch_margin(double first_deviation, size_t first_count, double second_deviation, size_t second_count,
                    double risk) {
  const double a = first_deviation * first_deviation / static_cast<double>(first_count);
  const double b = second_deviation * second_deviation / static_cast<double>(second_count);
  if (a + b == 0) return 0;
  const double freedom =
      (a + b) * (a + b) /
      (a * a / static_cast<double>(first_count - 1) + b * b / static_cast<double>(second_count - 1));
  return student_quantile(freedom, risk) * std::sqrt(a + b);
}

double series_margin(std::span<const double> values, double risk) {
  const double squares = sum_of_products(values);
  if (squares == 0) return 0;
  const auto count = static_cast<double>(values.size());
  const double correlation = std::max(0.0, sum_of_products(values, 1) / squares);
  const double independent = std::max(1.0, count * (1 - correlation) / (1 + correlation));
  return student_quantile(count - 1, risk) * std::sqrt(squares / (count - 1) / independent);
}

std::vector<double> residuals(std::span<const double> before, std::span<const double> after) {
  const size_t count = std::min(before.size(), after.size());
  std::vector<double> ratios;
  for (size_t index = 0; index < count; ++index) {
    if (before[index] > 0) ratios.push_back(after[index] / before[index]);
  }
  const double scale = midmean(std::move(ratios));
  std::vector<double> rest(count);
  for (size_t index = 0; index < count; ++index) rest[index] = after[index] - scale * before[index];
  return rest;
}

double two_sided_reach(std::span<const double> values) {
  if (values.empty()) return 0;
  const auto [least, greatest] = std::ranges::minmax(values);
  return std::max(0.0, std::min(-least, greatest));
}

std::vector<double> clipped(std::vector<double> values, double bound) {
  for (double& value : values) value = std::clamp(value, -bound, bound);
  return values;
}

double margin_between_runs(std::span<const double> before, std::span<const double> after, double assumed,
                           double risk) {
  // In degrees of freedom. Without it, two runs that agree by chance would prove any difference.
  constexpr double kWeightOfAssumption = 4;
  const auto first = static_cast<double>(before.size());
  const auto second = static_cast<double>(after.size());
  if (first + second == 2) return assumed;
  const double assumed_variance = std::pow(assumed / student_quantile(kWeightOfAssumption, risk), 2) / 2;
  const double freedom = kWeightOfAssumption + first + second - 2;
  const double variance =
      (kWeightOfAssumption * assumed_variance + sum_of_products(before) + sum_of_products(after)) / freedom;
  return student_quantile(freedom, risk) * std::sqrt(variance * (1 / first + 1 / second));
}

}  // namespace gputap::analysis
