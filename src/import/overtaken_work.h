// Finds device work that is said to end long after later work of its queue, where that cannot be so.
#pragma once

#include <cstdint>
#include <vector>

#include "store/trace_file.h"

namespace gputap::formats {

struct OvertakenWork {
  uint64_t begin = 0;
  uint64_t end = 0;
  // How many began after it and ended before it.
  uint64_t by = 0;
};

std::vector<OvertakenWork> find_overtaken_work(store::TraceFile& trace);

}  // namespace gputap::formats
