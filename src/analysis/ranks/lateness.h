// Compares the ranks of a job by the time in which each does its own work. One that is late only because it
// waited for another has no more of that than the rest, so this leads to where the lateness began.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/ranks/waits.h"

namespace gputap::analysis {

struct Lateness {
  // Its own time beyond that of the median rank, in all its rounds.
  std::map<uint32_t, double> excess_ns;
  // The rounds in which it had the most.
  std::map<uint32_t, uint64_t> last;
  // The one that stands out from the noise in round after round, and then those that are about as late.
  std::vector<uint32_t> stragglers;
  // Where there is none but the last changes: the share of the time by which the mean rank waits for it.
  std::optional<double> changing_share;
};

// `shares_device` where ranks take turns on one, which adds noise that no statistics see.
Lateness lateness_of(std::span<const uint32_t> job, std::span<const Rounds> rounds, const Waits& waits,
                     bool shares_device);

}  // namespace gputap::analysis
