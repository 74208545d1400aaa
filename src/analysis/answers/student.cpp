#include "analysis/answers/student.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gputap::analysis {
namespace {

// With t = sqrt(n) tan(x), Student's density is cos(x) to the power n - 1. This adds it up from the far end.
double student_quantile(double freedom, double risk) {
  constexpr int kSlices = 20'000;
  constexpr double kWidth = std::numbers::pi / 2 / kSlices;
  const double half =
      std::sqrt(std::numbers::pi) / 2 * std::exp(std::lgamma(freedom / 2) - std::lgamma((freedom + 1) / 2));
  double rest = risk * half;
  for (int slice = kSlices; slice > 0; --slice) {
    const double area = kWidth * std::pow(std::cos((slice - 0.5) * kWidth), freedom - 1);
    if (area >= rest) return std::sqrt(freedom) * std::tan((slice - rest / area) * kWidth);
    rest -= area;
  }
  return 0;
}

// The square of the mean's standard error.
double uncertainty_of(const Sample& sample) {
  return std::max(0.0, sample.squares - sample.sum * sample.sum / sample.count) / (sample.count - 1) /
         sample.count;
}

}  // namespace

std::optional<double> Welch::margin(const Sample& first, const Sample& second) {
  if (first.count < 2 || second.count < 2) return std::nullopt;
  const double a = uncertainty_of(first);
  const double b = uncertainty_of(second);
  if (a + b == 0) return 0;
  const double freedom = (a + b) * (a + b) / (a * a / (first.count - 1) + b * b / (second.count - 1));
  const auto [quantile, is_new] =
      quantiles_.try_emplace(static_cast<uint64_t>(std::clamp(freedom + 1e-9, 1.0, 1000.0)));
  if (is_new) quantile->second = student_quantile(static_cast<double>(quantile->first), risk_);
  return quantile->second * std::sqrt(a + b);
}

}  // namespace gputap::analysis
