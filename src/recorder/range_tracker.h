// Pairs the two ends of each range of one process.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "recorder/output.h"
#include "schema/wire.h"

namespace gputap::recorder {

// One thread's pushed ranges.
class RangeStacks {
 public:
  void push(const wire::RangePush& push, uint32_t process, uint32_t thread, Output& out) {
    const Range range{push.time, {}, process, thread, push.name, push.domain, push.depth};
    if (push.stack >= stacks_.size() || push.depth != stacks_[push.stack].size()) [[unlikely]] {
      if (!make_room(push, out)) return out.add(range);
    }
    stacks_[push.stack].push_back(range);
  }

  void pop(const wire::RangePop& pop, Output& out) {
    if (pop.stack >= stacks_.size() || pop.depth >= stacks_[pop.stack].size()) return;
    std::vector<Range>& stack = stacks_[pop.stack];
    stack[pop.depth].end = pop.time;
    cut(stack, pop.depth, out);
  }

  // Writes the ranges that are still open, without an end.
  void abandon(Output& out) {
    for (std::vector<Range>& stack : stacks_) cut(stack, 0, out);
  }

 private:
  static void cut(std::vector<Range>& stack, size_t depth, Output& out) {
    for (; stack.size() > depth; stack.pop_back()) {
      if (stack.back().begin) out.add(stack.back());
    }
  }

  bool make_room(const wire::RangePush& push, Output& out);

  std::vector<std::vector<Range>> stacks_;
};

// Ranges that any thread may stop. Threads are drained in no fixed order, so either end may come first.
class StartStopRanges {
 public:
  void start(const wire::RangeStart& start, uint32_t process, uint32_t thread, Output& out);
  void stop(const wire::RangeStop& stop, Output& out);
  void abandon(Output& out);

 private:
  void settle(uint64_t id, const Range& range, Output& out);

  std::unordered_map<uint64_t, Range> halves_;
};

}  // namespace gputap::recorder
