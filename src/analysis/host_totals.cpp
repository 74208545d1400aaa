#include "analysis/host_totals.h"

#include "base/overloaded.h"
#include "trace/scan.h"

namespace gputap::analysis {

HostTotals host_totals(const model::Model& model) {
  const trace::Trace& trace = model.trace();
  const model::Names& names = model.names();
  const trace::RangeNames& range_names = model.contexts().range_names;
  HostTotals totals;
  Groups calls(trace);
  Groups operators(trace);
  Groups ranges(trace);
  Groups marks(trace);
  const auto add_call = [&](const Call& call) {
    Group& group = calls.find(names, names.of(call.name));
    group.durations.add(duration_of(call));
    if (call.result == 0) return;
    ++group.failed;
    totals.failed_calls.add(call, group.name);
  };
  const auto add_operator = [&](const Operator& each) {
    operators.find(names, names.of(each.name)).durations.add(duration_of(each));
  };
  const auto add_range = [&](const Range& range) {
    const trace::RangeNameId name = range_names.of(range.name);
    if (range.end)
      return (range.kind == RangeKind::kMark ? marks : ranges)
          .find(range_names, name, range.domain)
          .durations.add(duration_of(range));
    // Its id tells which request never ended.
    totals.open_ranges.push_back({std::string(range.name ? trace.string(range.name) : range_names[name]),
                                  ProcessRef::of(trace, range.process), range.thread, range.begin.value});
  };
  const auto add_allocation = [&](const Allocation& allocation) {
    if (allocation.action == MemoryAction::kFail) return;
    MemoryUse& use = totals.memory[allocation.kind];
    ++(allocation.action == MemoryAction::kFree ? use.frees : use.allocations);
    if (allocation.action != MemoryAction::kFree) use.allocated_bytes += allocation.bytes.value_or(0);
  };
  const auto add_barrier = [&](const Barrier& barrier) { totals.barriers.add(duration_of(barrier)); };
  const auto add_code = [&](const CodeObject& code) {
    ++(code.action == CodeAction::kLoad ? totals.code.loads : totals.code.unloads);
    if (code.action == CodeAction::kLoad) totals.code.loaded_bytes += code.bytes;
  };
  trace::for_each_row<Call, Operator, Range, Allocation, Barrier, CodeObject>(
      trace, Overloaded{add_call, add_operator, add_range, add_allocation, add_barrier, add_code});
  totals.calls = calls.take_sorted();
  totals.operators = operators.take_sorted();
  totals.ranges = ranges.take_sorted();
  totals.marks = marks.take_sorted();
  std::ranges::sort(totals.open_ranges, {},
                    [](const OpenItem& item) { return std::tie(item.begin_ns, item.thread, item.name); });
  return totals;
}

}  // namespace gputap::analysis
