// The rows of one window, joined and in the order in which the host made them.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "replay/pieces.h"
#include "replay/sample.h"

namespace gputap::replay {

// A call's, within its process.
using CallKey = std::pair<Backend, uint64_t>;

// One that the program made itself, with all that the runtime called inside it.
struct OwnCall {
  bool gives_work() const { return role == CallRole::kLaunches || role == CallRole::kCopies; }

  trace::Interval time;
  model::Context context;
  CallKey key;
  uint32_t thread = 0;
  model::NameId name = 0;
  model::StepId step = 0;
  CallRole role{};
  model::Evidence evidence{};
  bool loads_code = false;
};

struct LaunchedWork {
  Work work;
  CallKey key;
  // When its call began, or without one it did. 0 where that was before the window.
  uint64_t launched = 0;
  // Among the excerpt's.
  Index call = kNone;
};

struct QueueOrder {
  // When its call began.
  uint64_t time = 0;
  std::variant<EventRecord, StreamWait> row;
};

struct Excerpt {
  // These three are in order of the calls' begins.
  std::vector<OwnCall> calls;
  std::vector<LaunchedWork> works;
  std::vector<QueueOrder> orders;
  // By call.
  std::multimap<Index, Synchronization> synchronizations;
  std::vector<HostSample> samples;
  // In order of end.
  std::vector<Range> collective_ranges;
};

// One for each window.
std::vector<Excerpt> read_excerpts(const model::Model& model, std::span<const Window> passage);

}  // namespace gputap::replay
