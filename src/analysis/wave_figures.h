// What the waves of one dispatch show of how it used the device.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/records.h"

namespace gputap::analysis {

// As little of a Wave as the figures need, since a dispatch can have millions.
struct WaveSpan {
  uint64_t begin = 0;
  uint64_t end = 0;
  // Where the workgroup is not known, the wave stands for one.
  uint64_t group = 0;
  Maybe32 shader_engine;
  uint32_t compute_unit = 0;
};

struct UnitUse {
  Maybe32 shader_engine;
  uint32_t compute_unit = 0;
  uint64_t waves = 0;
  // With at least one wave.
  uint64_t busy_ns = 0;
};

struct WaveFigures {
  static constexpr size_t kSteps = 64;
  static constexpr size_t kSlowest = 16;

  // The busiest unit's time over the mean of all, also of those that got no wave.
  double imbalance() const;

  uint64_t waves = 0;
  uint64_t begin_ns = 0;
  uint64_t span_ns = 0;
  uint64_t peak_waves = 0;
  double mean_waves = 0;
  // The mean number of waves in each of kSteps equal parts of the span.
  std::vector<double> occupancy;
  // Those that could have had waves.
  uint64_t unit_count = 0;
  // Those that had, the busiest first.
  std::vector<UnitUse> units;
  // From when most units were idle for good, and the groups that ran then.
  uint64_t tail_ns = 0;
  uint64_t tail_groups = 0;
  // Most of those had to wait for room on the device, and are not merely slow.
  bool has_late_tail = false;
  uint64_t median_group_ns = 0;
  std::vector<WaveSpan> slowest_groups;
};

// Without `compute_units`, it takes those that had a wave.
WaveFigures figures_of(std::vector<WaveSpan> waves, Maybe32 compute_units);

}  // namespace gputap::analysis
