#include "analysis/utilization.h"

#include <array>
#include <numeric>

#include "analysis/signature_totals.h"
#include "analysis/steps.h"

namespace gputap::analysis {
namespace {

// The narrowest with a tenth of the FLOPs. Against the peak of a wider one, the share could pass 100%.
model::Precision main_precision(const SignatureTotals& totals) {
  std::array<double, model::kPrecisionCount> flops{};
  for (const auto& [key, calls] : totals.calls) {
    flops[static_cast<size_t>(totals.precision_of(key))] +=
        static_cast<double>(calls.in_steps) * totals.arithmetic.cost(key.first).flops;
  }
  const double least = std::accumulate(flops.begin(), flops.end(), 0.0) / 10;
  for (auto precision = static_cast<size_t>(model::Precision::kOther); precision-- != 0;) {
    if (flops[precision] >= least) return static_cast<model::Precision>(precision);
  }
  return model::Precision::kOther;
}

// 0 where that of one of its devices is not known.
double peak_of_process(const SignatureTotals& totals, uint32_t process, model::Precision precision) {
  double sum = 0;
  for (const auto& [device, place] : totals.processes[process].devices) {
    if (totals.peaks[place][precision] == 0) return 0;
    sum += totals.peaks[place][precision];
  }
  return sum;
}

}  // namespace

std::optional<Utilization> utilization_of(const SignatureTotals& totals, const Steps& steps) {
  const model::Precision precision = main_precision(totals);
  double flops = 0;
  double seconds = 0;
  double count = 0;
  double most_flops = 0;
  bool has_peak = true;
  for (const StepLog& log : steps.logs) {
    for (const StepTime& step : log.steady()) {
      const std::vector<double>& own = totals.processes[step.process].steps;
      if (own.empty()) break;
      const double peak = peak_of_process(totals, step.process, precision);
      const double step_seconds = 1e-9 * static_cast<double>(step.duration_ns);
      flops += own[step.step - 1];
      seconds += step_seconds;
      ++count;
      most_flops += peak * step_seconds;
      has_peak = has_peak && peak > 0;
    }
  }
  if (flops == 0 || seconds == 0) return std::nullopt;
  return Utilization{flops / count, flops / seconds,
                     has_peak ? std::optional(most_flops / seconds) : std::nullopt,
                     std::string(key_of(precision))};
}

}  // namespace gputap::analysis
