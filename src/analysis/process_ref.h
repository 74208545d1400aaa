#pragma once

#include "trace/merged_run.h"

namespace gputap::analysis {

// A process, as users know it.
struct ProcessRef {
  static ProcessRef of(const trace::MergedRun& run, uint32_t process) {
    return {run.process(process).pid, run.process(process).rank};
  }

  uint32_t pid = 0;
  Maybe32 rank;
};

}  // namespace gputap::analysis
