// The waiting that a pipeline has by its shape, while it fills and drains.
#pragma once

#include <optional>
#include <span>

#include "analysis/ranks/waits.h"

namespace gputap::analysis {

struct Pipeline {
  uint32_t stages = 0;
  // The share of the time that even its busiest stage waits for its neighbours.
  double bubble_share = 0;
  // Of that stage.
  uint32_t process = 0;
};

// Of ranks that send and receive along a chain. Where there are several chains, of the median one.
std::optional<Pipeline> find_pipeline(std::span<const Rounds> rounds, const Waits& waits);

}  // namespace gputap::analysis
