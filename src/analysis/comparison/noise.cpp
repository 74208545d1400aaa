#include "analysis/comparison/noise.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "analysis/comparison/statistics.h"

namespace gputap::analysis {
namespace {

// Clocks, heat and the places of buffers shift a whole run, and no number of steps averages that out.
// This is the 99% margin for runs that each deviate by 1%.
constexpr double kShareOfDeviceTime = 0.035;
// Work that is done once, such as tuning, varies more.
constexpr double kShareOfOneOffWork = 0.1;
// Of the deviation of the difference between two steps.
constexpr double kShareOfJitter = 1.0 / 3;
// Where no steps show how the machine behaves, one hiccup can stretch a run to this length, and less of a
// change in its work than the second says nothing.
constexpr double kShortRunNs = 250e6;
constexpr double kLeastWorkNs = 1e6;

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
  if (are_steps_alike) {
    judge_steps(before, after);
    const auto steps = static_cast<double>(std::min(before_steps_, after_steps_));
    busy_ = std::hypot(busy_in_step_ * steps, kShareOfOneOffWork * other_work_ns);
    span_ = std::hypot(step_ * steps, kShareOfOneOffWork * other_work_ns);
  } else {
    const double hiccup_ns = std::max(0.0, kShortRunNs - std::min(before.span_ns, after.span_ns));
    busy_ = std::hypot(kLeastWorkNs, kShareOfDeviceTime * other_work_ns) +
            std::min(hiccup_ns, std::abs(after.host_paced_ns - before.host_paced_ns));
    span_ = std::max(busy_, hiccup_ns);
  }
  span_ = std::hypot(span_, idle_noise(std::min(first.idle_ns, second.idle_ns)));
  duration_ = std::hypot(span_, start_up_noise(std::min(first.start_up_ns, second.start_up_ns)));
}

void Noise::judge_steps(const RunCosts& before, const RunCosts& after) {
  before_steps_ = before.steps->steady_count();
  after_steps_ = after.steps->steady_count();
  const size_t warm_up = std::max(before.steps->warm_up, after.steps->warm_up);
  const std::vector<double> rest =
      residuals(steps_from(*before.steps, warm_up), steps_from(*after.steps, warm_up));
  // What disturbs single steps also disturbs whole runs, and most of all a busy host.
  const double jitter = robust_deviation(rest);
  const double host_jitter = jitter - std::hypot(before.busy.step_deviation_ns, after.busy.step_deviation_ns);
  const double offset = std::max({kShareOfDeviceTime * std::min(before.steps->mean_ns, after.steps->mean_ns),
                                  kShareOfJitter * jitter, host_jitter});
  step_ = std::max(offset, series_margin(clipped(rest, two_sided_reach(rest)), kRisk));
  typical_step_ = std::max(offset, series_margin(clipped(rest, 2 * jitter), kRisk));
  busy_in_step_ = work_in_step(before.busy, after.busy, kRisk);
}

// The work is part of the step, so what is a clear change for the step is one for it, however it spreads.
double Noise::work_in_step(const RunCosts::Row& before, const RunCosts::Row& after, double risk) const {
  const double spread = std::max(
      welch_margin(before.step_deviation_ns, before_steps_, after.step_deviation_ns, after_steps_, risk),
      kShareOfJitter * std::hypot(before.step_deviation_ns, after.step_deviation_ns));
  return std::max(kShareOfDeviceTime * std::min(before.step.ns, after.step.ns), std::min(spread, step_));
}

double Noise::work_in_run(const RunCosts::Row& before, const RunCosts::Row& after) {
  return kShareOfOneOffWork * std::min(before.whole.ns, after.whole.ns);
}

}  // namespace gputap::analysis
