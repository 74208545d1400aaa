// The tracks that say what the events mean.
#pragma once

#include <vector>

#include "analysis/summary.h"
#include "timeline/index_writer.h"

namespace gputap::timeline {

// What the devices of one process did for some steps in a row, as the mean of a step.
struct StepCell {
  uint64_t steps = 0;
  // Of the first step.
  trace::Interval time;
  double duration_ns = 0;
  double compute_ns = 0;
  // With the waits for other ranks.
  double communication_ns = 0;
  double idle_ns = 0;
};

struct StepGrid {
  uint64_t steps_in_cell = 1;
  // By process.
  std::vector<std::vector<StepCell>> cells;
};

// Shorter gaps are the usual ones between launches, and are left out.
inline constexpr uint64_t kLeastDrawnGap = 50'000;

// Steps, phases and stacks.
void write_host_tracks(const model::Model& model, IndexWriter& index);
// Phases, modules and operators as the devices ran them, collectives and idling.
StepGrid write_device_tracks(const model::Model& model, const analysis::Summary& summary, IndexWriter& index,
                             const trace::Progress& progress);

}  // namespace gputap::timeline
