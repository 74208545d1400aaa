#include "analysis/comparison/noise.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "analysis/comparison/statistics.h"

namespace gputap::analysis {
namespace {

// Clocks, heat and the places of buffers shift a whole run, and no number of steps averages that out.
constexpr double kShareOfDeviceTime = 0.03;
// Work that is done once, such as tuning, varies more.
constexpr double kShareOfOneOffWork = 0.1;
// Interruptions of device work, where no steps show how much those cost.
constexpr double kInterruptionNs = 3e6;

// Time that depends on the host varies by half, and up to `patience_ns` of it can triple.
double host_noise(double ns, double patience_ns) { return ns / 2 + std::min(2 * ns, patience_ns); }
// The scheduler, and the loading of kernels.
double idle_noise(double ns) { return host_noise(ns, 50e6); }
// Cold caches.
double start_up_noise(double ns) { return host_noise(ns, 1e9); }

// A run's time apart from its steady steps.
struct OtherTime {
  OtherTime(const RunCosts& run, bool has_steps)
      : busy_ns(run.busy_ns * (has_steps ? 1 - run.steps->busy_share : 1)),
        start_up_ns(run.duration_ns.value_or(run.span_ns) - run.span_ns) {
    const double steps_ns =
        has_steps ? run.steps->mean_ns * static_cast<double>(run.steps->steady_count()) : 0;
    idle_ns = std::max(0.0, run.span_ns - steps_ns - busy_ns);
  }

  double busy_ns;
  double idle_ns = 0;
  // Before the devices' first work, and after their last.
  double start_up_ns;
};

std::span<const double> steps_from(const RunCosts::Steps& steps, size_t first) {
  return std::span(steps.durations_ns).subspan(std::min(first, steps.durations_ns.size() - 2));
}

}  // namespace

// Noise goes by the side that has less of each kind of time, so a slowdown does not widen its own margin.
Noise::Noise(const RunCosts& before, const RunCosts& after, bool are_steps_alike) {
  const OtherTime first(before, are_steps_alike);
  const OtherTime second(after, are_steps_alike);
  const double other_work_ns = std::min(first.busy_ns, second.busy_ns);
  double steps_margin = 0;
  if (are_steps_alike) {
    before_steps_ = before.steps->steady_count();
    after_steps_ = after.steps->steady_count();
    const size_t warm_up = std::max(before.steps->warm_up, after.steps->warm_up);
    const std::vector<double> rest =
        residuals(steps_from(*before.steps, warm_up), steps_from(*after.steps, warm_up));
    // A machine that disturbs single steps also disturbs whole runs.
    const double jitter = robust_deviation(rest);
    const double offset = std::max(kShareOfDeviceTime * std::min(before.steps->mean_ns, after.steps->mean_ns),
                                   jitter / std::numbers::sqrt2 / 2);
    step_ = std::max(offset, series_margin(clipped(rest, two_sided_reach(rest)), kRisk));
    typical_step_ = std::max(offset, series_margin(clipped(rest, 2 * jitter), kRisk));
    steps_margin = step_ * static_cast<double>(std::min(before_steps_, after_steps_));
  }
  busy_ = are_steps_alike ? std::hypot(steps_margin, kShareOfOneOffWork * other_work_ns)
                          : std::hypot(kInterruptionNs, kShareOfDeviceTime * other_work_ns);
  span_ = std::hypot(busy_, idle_noise(std::min(first.idle_ns, second.idle_ns)));
  duration_ = std::hypot(span_, start_up_noise(std::min(first.start_up_ns, second.start_up_ns)));
}

// A row is part of the step, so a change that is clear for the step is so for the row, as that of a stall.
double Noise::row_of_step(const RunCosts::Row& before, const RunCosts::Row& after, double risk) const {
  const double spread =
      welch_margin(before.step_deviation_ns, before_steps_, after.step_deviation_ns, after_steps_, risk);
  return std::max(kShareOfDeviceTime * std::min(before.step.ns, after.step.ns), std::min(spread, step_));
}

double Noise::row_of_run(const RunCosts::Row& before, const RunCosts::Row& after, bool is_idle) const {
  const double ns = std::min(before.whole.ns, after.whole.ns);
  return is_idle ? std::max(span_, idle_noise(ns)) : kShareOfOneOffWork * ns;
}

}  // namespace gputap::analysis
