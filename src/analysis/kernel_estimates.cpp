#include "analysis/kernel_estimates.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>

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

// The launches of one kernel with one shape and one operator.
struct Stratum {
  double mean() const { return timed_ns / timed; }
  // Of one launch. Few samples widen it about as Student's t does.
  double variance() const {
    const double least = (timed > 1 ? kLeastSpread : kUnknownSpread) * mean();
    const double seen = timed > 1 ? (squares - timed_ns * mean()) / (timed - 1) : 0;
    return std::max(seen * (1 + 4 / timed), least * least);
  }

  model::NameId name = 0;
  double timed = 0;
  double timed_ns = 0;
  double squares = 0;
  double untimed = 0;
  double untimed_ns = 0;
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
    if (kernel.timing == Timing::kEstimated) {
      ++stratum.untimed;
      stratum.untimed_ns += ns;
    } else {
      ++stratum.timed;
      stratum.timed_ns += ns;
      stratum.squares += ns * ns;
    }
  });

  boost::unordered_flat_map<model::NameId, Doubt> doubts;
  for (const auto& [key, each] : strata) {
    Doubt& doubt = doubts[each.name];
    doubt.launches += each.timed + each.untimed;
    if (each.timed == 0) {
      doubt.guessed_ns += each.untimed_ns;
      continue;
    }
    doubt.shift_ns += each.untimed * each.mean() - each.untimed_ns;
    doubt.variance += each.variance() * each.untimed * (1 + each.untimed / each.timed);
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
