#include "record/range_tracker.h"

namespace gputap::record {
namespace {

// Past these, a program is leaking ranges. Further ones are written as open, and memory stays flat.
constexpr uint32_t kMaxStacks = 64;
constexpr uint32_t kMaxDepth = 16384;
constexpr size_t kMaxHalves = size_t{1} << 20;

void cut(std::vector<Range>& stack, size_t depth, Output& out) {
  for (; stack.size() > depth; stack.pop_back()) {
    if (stack.back().begin) out.add(stack.back());
  }
}

}  // namespace

void RangeStacks::shelve_newest(Output& out) {
  const Range range = std::exchange(newest_, {});
  if (!range.begin) return;
  if (newest_stack_ >= kMaxStacks || range.depth >= kMaxDepth) return out.add(range);
  if (newest_stack_ >= stacks_.size()) stacks_.resize(newest_stack_ + 1);
  // A stack is out of step after a lost message, and in a child that was forked inside a range.
  std::vector<Range>& stack = stacks_[newest_stack_];
  cut(stack, range.depth, out);
  stack.resize(range.depth);
  stack.push_back(range);
}

void RangeStacks::pop_shelved(const wire::RangePop& pop, Output& out) {
  shelve_newest(out);
  if (pop.stack >= stacks_.size() || pop.depth >= stacks_[pop.stack].size()) return;
  stacks_[pop.stack][pop.depth].end = pop.time;
  cut(stacks_[pop.stack], pop.depth, out);
}

void RangeStacks::describe(const wire::RangeDetails& details) {
  if (newest_.begin && details.stack == newest_stack_ && details.depth == newest_.depth) {
    newest_.details = details.details;
  } else if (details.stack < stacks_.size() && details.depth < stacks_[details.stack].size()) {
    stacks_[details.stack][details.depth].details = details.details;
  }
}

std::vector<Range> RangeStacks::open_ranges() const {
  constexpr size_t kMaxListed = 64;
  std::vector<Range> open;
  for (const std::vector<Range>& stack : stacks_) {
    const auto listed = std::span(stack).first(std::min(stack.size(), kMaxListed));
    std::ranges::copy_if(listed, std::back_inserter(open), begin_of<Range>);
  }
  if (newest_.begin) open.push_back(newest_);
  std::ranges::stable_sort(open, {}, begin_of<Range>);
  return open;
}

void RangeStacks::visit_open(const RangeVisitor& visit) const {
  for (const std::vector<Range>& stack : stacks_) {
    for (const Range& range : stack) {
      if (range.begin) visit(range);
    }
  }
  if (newest_.begin) visit(newest_);
}

void RangeStacks::abandon(Output& out) {
  shelve_newest(out);
  for (std::vector<Range>& stack : stacks_) cut(stack, 0, out);
}

void StartStopRanges::start(const wire::RangeStart& start, uint32_t process, uint32_t thread, Output& out) {
  Range& range = halves_[start.id];
  range = {start.time,   range.end, process, thread, start.name, start.domain, 0, RangeKind::kStartStop,
           range.details};
  // A stop from before the start was for an id that had not been given out yet.
  if (range.end.value < range.begin.value) range.end = {};
  settle(start.id, range, out);
}

void StartStopRanges::stop(const wire::RangeStop& stop, Output& out) {
  Range& range = halves_[stop.id];
  range.end = stop.time;
  settle(stop.id, range, out);
}

void StartStopRanges::describe(const wire::RangeDetails& details) {
  halves_[details.id].details = details.details;
}

void StartStopRanges::settle(uint64_t id, const Range& range, Output& out) {
  if (range.begin && range.end) {
    out.add(range);
    halves_.erase(id);
  } else if (halves_.size() > kMaxHalves) {
    // Each range that began in a pause leaves its stop.
    std::erase_if(halves_, [](const auto& half) { return !half.second.begin; });
    if (halves_.size() > kMaxHalves / 2) abandon(out);
  }
}

void StartStopRanges::visit_open(const RangeVisitor& visit) const {
  for (const auto& [id, range] : halves_) {
    if (range.begin) visit(range);
  }
}

void StartStopRanges::abandon(Output& out) {
  visit_open([&](const Range& range) { out.add(range); });
  halves_.clear();
}

}  // namespace gputap::record
