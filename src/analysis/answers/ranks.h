// Who kept the other ranks waiting, and who fell out of step.
#pragma once

#include <optional>
#include <vector>

#include "analysis/answers/answers.h"
#include "analysis/answers/host_state.h"
#include "store/table_codec.h"

namespace gputap::analysis {

struct RankRecord {
  Who who;
  bool was_stopped = false;
  bool is_running = false;
  // Its trace is a snapshot that was taken at a stall.
  bool is_at_stall = false;
  // Of its device work.
  store::TimeSpan span;
  CollectiveTimes kernels;
  uint64_t unfinished_collectives = 0;
  std::optional<Cause> last_finished;
  std::optional<Cause> first_unfinished;
  uint64_t first_unfinished_ns = 0;
  const HostState* host = nullptr;
};

// Sets the straggler and the last states, and adds a finding for each where there is one.
void compare_ranks(std::vector<RankRecord> ranks, Answers& answers);

}  // namespace gputap::analysis
