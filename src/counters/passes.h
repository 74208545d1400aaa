// Packs AMD's counters into passes. Each block has a few registers, and a counter takes one in every
// instance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "counters/formulas.h"

namespace gputap::counters {

struct Passes {
  // At least one. An accumulator comes right after its counter, which may therefore come twice.
  std::vector<std::vector<uint32_t>> counters;
  std::map<uint32_t, size_t> pass_of;
};

// NVIDIA's counters have no block, and no limit: CUPTI replays the kernel.
size_t registers_in(std::string_view block);

// Gives the fewest passes that hold the counters of `metrics`. Within that, those of one metric share a pass
// where they can, so that a ratio is of one run.
Passes pack_passes(std::span<const HardwareCounter> counters, std::span<const std::vector<uint32_t>> metrics);

}  // namespace gputap::counters
