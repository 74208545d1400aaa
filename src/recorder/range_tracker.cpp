#include "recorder/range_tracker.h"

namespace gputap::recorder {
namespace {

// Past these, a program is leaking ranges. Further ones are written as open, and memory stays flat.
constexpr uint32_t kMaxStacks = 64;
constexpr uint32_t kMaxDepth = 16384;
constexpr size_t kMaxHalves = size_t{1} << 20;

}  // namespace

// A stack is out of step after a lost message, and in a child that was forked inside a range.
bool RangeStacks::make_room(const wire::RangePush& push, Output& out) {
  if (push.stack >= kMaxStacks || push.depth >= kMaxDepth) return false;
  if (push.stack >= stacks_.size()) stacks_.resize(push.stack + 1);
  cut(stacks_[push.stack], push.depth, out);
  stacks_[push.stack].resize(push.depth);
  return true;
}

void StartStopRanges::start(const wire::RangeStart& start, uint32_t process, uint32_t thread, Output& out) {
  Range& range = halves_[start.id];
  range = {start.time, range.end, process, thread, start.name, start.domain, 0, RangeKind::kStartStop};
  // A stop from before the start was for an id that had not been given out yet.
  if (range.end.value < range.begin.value) range.end = {};
  settle(start.id, range, out);
}

void StartStopRanges::stop(const wire::RangeStop& stop, Output& out) {
  Range& range = halves_[stop.id];
  range.end = stop.time;
  settle(stop.id, range, out);
}

void StartStopRanges::settle(uint64_t id, const Range& range, Output& out) {
  if (range.begin && range.end) {
    out.add(range);
    halves_.erase(id);
  } else if (halves_.size() > kMaxHalves) {
    abandon(out);
  }
}

void StartStopRanges::abandon(Output& out) {
  for (const auto& [id, range] : halves_) {
    if (range.begin) out.add(range);
  }
  halves_.clear();
}

}  // namespace gputap::recorder
