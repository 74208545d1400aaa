// Pairs the two ends of each range of one process.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "record/output.h"
#include "schema/wire.h"

namespace gputap::record {

using RangeVisitor = std::function<void(const Range&)>;

// One thread's pushed ranges.
class RangeStacks {
 public:
  void push(const wire::RangePush& push, uint32_t process, uint32_t thread, Output& out) {
    if (newest_.begin) [[unlikely]] {
      shelve_newest(out);
    }
    store_fields(Range{push.time, {}, process, thread, push.name, push.domain, push.depth}, &newest_);
    newest_stack_ = push.stack;
  }

  void pop(const wire::RangePop& pop, Output& out) {
    if (!newest_.begin || pop.stack != newest_stack_ || pop.depth != newest_.depth) [[unlikely]] {
      return pop_shelved(pop, out);
    }
    out.add(Range{std::exchange(newest_.begin, {}), pop.time, newest_.process, newest_.thread, newest_.name,
                  newest_.domain, newest_.depth, RangeKind::kNested, newest_.details});
  }

  void describe(const wire::RangeDetails& details);

  // Outermost first. Of very many, the innermost are left out.
  std::vector<Range> open_ranges() const;

  void visit_open(const RangeVisitor& visit) const;
  // Writes the ranges that are still open, without an end.
  void abandon(Output& out);

 private:
  void shelve_newest(Output& out);
  void pop_shelved(const wire::RangePop& pop, Output& out);

  // Most ranges have none inside them, and never reach a stack.
  Range newest_;
  uint32_t newest_stack_ = 0;
  std::vector<std::vector<Range>> stacks_;
};

// Ranges that any thread may stop. Threads are drained in no fixed order, so either end may come first.
class StartStopRanges {
 public:
  void start(const wire::RangeStart& start, uint32_t process, uint32_t thread, Output& out);
  void stop(const wire::RangeStop& stop, Output& out);
  void describe(const wire::RangeDetails& details);
  void visit_open(const RangeVisitor& visit) const;
  void abandon(Output& out);

 private:
  void settle(uint64_t id, const Range& range, Output& out);

  std::unordered_map<uint64_t, Range> halves_;
};

}  // namespace gputap::record
