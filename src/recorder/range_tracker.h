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
    if (push.stack >= stacks_.size() || push.depth != stacks_[push.stack].size()) [[unlikely]] {
      if (!make_room(push, out)) return out.add(opened_by(push, process, thread));
    }
    store_fields(opened_by(push, process, thread), &stacks_[push.stack].emplace_back());
  }

  void pop(const wire::RangePop& pop, Output& out) {
    if (pop.stack >= stacks_.size() || pop.depth >= stacks_[pop.stack].size()) return;
    std::vector<Range>& stack = stacks_[pop.stack];
    if (stack.size() > pop.depth + 1) [[unlikely]] {
      cut(stack, pop.depth + 1, out);
    }
    const Range& open = stack.back();
    if (open.begin)
      out.add(Range{open.begin, pop.time, open.process, open.thread, open.name, open.domain, open.depth});
    stack.pop_back();
  }

  // Writes the ranges that are still open, without an end.
  void abandon(Output& out) {
    for (std::vector<Range>& stack : stacks_) cut(stack, 0, out);
  }

 private:
  static Range opened_by(const wire::RangePush& push, uint32_t process, uint32_t thread) {
    return {push.time, {}, process, thread, push.name, push.domain, push.depth};
  }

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
