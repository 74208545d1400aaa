#include "analysis/kernel_estimates.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <utility>

#include "base/mix.h"
#include "model/model.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

// Events tick in 32 ns, and their calibration is good for about this much.
constexpr double kBiasNs = 500;
// Of the mean. A few samples that agree do not show that the rest would.
constexpr double kLeastSpread = 0.05;
constexpr double kUnknownSpread = 0.5;

// Weighted sums of durations.
struct Spread {
  void add(double ns, double weight) {
    weights += weight;
    squared_weights += weight * weight;
    sum += weight * ns;
    squares += weight * ns * ns;
  }
  double mean() const { return sum / weights; }
  double squares_around(double ns) const { return std::max(0.0, squares - 2 * ns * sum + weights * ns * ns); }
  // As many of equal weight would tell as much.
  double effective_count() const { return weights * weights / squared_weights; }

  double weights = 0;
  double squared_weights = 0;
  double sum = 0;
  double squares = 0;
};

// The launches of one kernel with one shape and one operator.
struct Stratum {
  // Of one launch. Few samples widen it about as Student's t does.
  double variance() const {
    const double least = (samples > 1 ? kLeastSpread : kUnknownSpread) * timed.mean();
    return std::max(timed.squares_around(timed.mean()) / timed.weights * (1 + 4 / timed.effective_count()),
                    least * least);
  }

  model::NameId name = 0;
  double samples = 0;
  // Each stands for the launches since the one before, as the first few are timed far more often.
  Spread timed;
  double since_timed = 0;
  Spread untimed;
};

struct Doubt {
  double launches = 0;
  // What the samples' means give for the untimed launches, less what their rows say.
  double shift_ns = 0;
  double variance = 0;
  // Of those that have no sample at all.
  double guessed_ns = 0;
};

}  // namespace

void add_estimates(const model::Model& model, std::span<Group> kernels) {
  if (std::ranges::none_of(kernels, &Group::is_sampled)) return;
  boost::unordered_flat_map<uint64_t, Stratum> strata;
  trace::for_each_row<Dispatch>(model.trace(), [&](const Dispatch& kernel) {
    if (!is_of_light_depth(kernel.timing)) return;
    const model::NameId name = model.names().of(kernel.name);
    Stratum& stratum =
        strata[mix(name, kernel.process, kernel.signature, kernel.grid_x, kernel.grid_y, kernel.grid_z,
                   kernel.workgroup_x.value_or(0), kernel.lds_bytes.value_or(0))];
    stratum.name = name;
    const auto ns = static_cast<double>(duration_of(kernel));
    ++stratum.since_timed;
    if (kernel.timing == Timing::kEstimated) return stratum.untimed.add(ns, 1);
    ++stratum.samples;
    stratum.timed.add(ns, std::exchange(stratum.since_timed, 0));
  });

  boost::unordered_flat_map<model::NameId, Doubt> doubts;
  for (const auto& [key, each] : strata) {
    Doubt& doubt = doubts[each.name];
    const double untimed = each.untimed.weights;
    doubt.launches += each.samples + untimed;
    if (each.samples == 0) {
      doubt.guessed_ns += each.untimed.sum;
      continue;
    }
    doubt.shift_ns += untimed * each.timed.mean() - each.untimed.sum;
    doubt.variance += each.variance() * untimed * (1 + untimed / each.timed.effective_count());
    // Where a stream took longer than its work usually does, all of that work was stretched. One piece may
    // have been the cause.
    if (untimed != 0) doubt.variance += kLightMarkEvery * each.untimed.squares_around(each.untimed.mean());
  }
  for (Group& group : kernels) {
    if (!group.is_sampled) continue;
    const Doubt& doubt = doubts[group.id];
    const double margin = 1.96 * std::sqrt(doubt.variance) + kBiasNs * doubt.launches + doubt.guessed_ns;
    const auto total = static_cast<double>(group.durations.total());
    group.total_low_ns = static_cast<uint64_t>(std::clamp(total + doubt.shift_ns - margin, 0.0, total));
    group.total_high_ns =
        static_cast<uint64_t>(std::clamp(total + doubt.shift_ns + margin, total, std::max(total, 1e19)));
  }
}

}  // namespace gputap::analysis
