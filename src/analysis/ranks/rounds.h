// Each rank's time, in equal parts by which ranks can be compared: its steady steps, or without steps what
// lies between two of its rarest collective.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/ranks/exposure.h"
#include "analysis/step_times.h"

namespace gputap::analysis {

struct Round {
  trace::Interval time;
  // In which it did something other than communicate, and see `add_longer_transfers`.
  uint64_t own_ns = 0;
  // Of collectives to which all had come, with nothing computed meanwhile.
  double transfer_ns = 0;
};

struct Rounds {
  trace::Interval span() const {
    return all.empty() ? trace::Interval() : trace::Interval{all[0].time.begin, all.back().time.end};
  }
  bool holds(trace::Interval time) const { return time.end > span().begin && time.end <= span().end; }
  double transfer_share() const { return transfer_ns / static_cast<double>(std::max<uint64_t>(ns, 1)); }

  // In order, and apart.
  std::vector<Round> all;
  // Of those.
  uint64_t ns = 0;
  uint64_t exposures = 0;
  uint64_t exposed_ns = 0;
  double transfer_ns = 0;
  bool are_steps = false;
  bool follows_warm_up = false;
};

// By process.
std::vector<Rounds> rounds_of(const model::Model& model, const Exposures& exposures,
                              std::span<const StepLog> steps);

// A rank's transfers delay the others as its work does. So what they take beyond the least among the
// processes of its `job` becomes its own time.
void add_longer_transfers(std::span<const uint32_t> job, std::span<Rounds> rounds);

}  // namespace gputap::analysis
