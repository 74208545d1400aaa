// The most device memory that each process held at once, and who had allocated it.
#pragma once

#include <vector>

#include "analysis/process_ref.h"
#include "model/model.h"

namespace gputap::analysis {

struct MemoryPeak {
  ProcessRef who;
  // As the process numbers it.
  Maybe32 device;
  uint64_t bytes = 0;
  // Of those, what was allocated before the trace or its slice began.
  uint64_t held_before_bytes = 0;
  // The ten greatest of the rest, the greatest first.
  std::vector<std::pair<model::Site, uint64_t>> holders;
};

// The highest first.
std::vector<MemoryPeak> memory_peaks(const model::Model& model);

}  // namespace gputap::analysis
