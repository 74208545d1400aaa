// Device memory over time.
#pragma once

#include <optional>
#include <vector>

#include "analysis/summary.h"
#include "timeline/index_writer.h"

namespace gputap::timeline {

// Who held the memory of the process and device with the highest peak.
struct MemoryChart {
  trace::Interval time;
  // 0 for the whole trace.
  model::StepId step = 0;
  // For equal parts of the time, at the highest point of each. Absent where nothing changed.
  std::vector<std::optional<analysis::HeldMemory>> columns;
  // What was held at the end of each that had a change.
  std::vector<uint64_t> after;
};

// Gives a chart of the whole trace, and one of the step with the peak.
std::vector<MemoryChart> write_memory_tracks(const model::Model& model, const analysis::Summary& summary,
                                             IndexWriter& index);

}  // namespace gputap::timeline
