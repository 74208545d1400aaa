// The model's FLOPs in a steady step, against what its devices could do in that time.
#pragma once

#include <optional>
#include <string>

namespace gputap::analysis {

class SignatureTotals;
struct Steps;

// Of one process, as the mean over them all.
struct Utilization {
  std::optional<double> share_of_peak() const {
    return peak_flops_per_second ? std::optional(flops_per_second / *peak_flops_per_second) : std::nullopt;
  }

  double flops = 0;
  double flops_per_second = 0;
  std::optional<double> peak_flops_per_second;
  // That the peak is for. Empty where it is not known.
  std::string dtype;
};

// Absent where no FLOPs are known in the steady steps.
std::optional<Utilization> utilization_of(const SignatureTotals& totals, const Steps& steps);

}  // namespace gputap::analysis
