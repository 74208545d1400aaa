#include "analysis/work_totals.h"

namespace gputap::analysis {
namespace {

void add_transfer(Group& group, Maybe64 bytes, uint64_t ns) {
  group.durations.add(ns);
  if (!bytes) return;
  group.has_bytes = true;
  group.bytes += *bytes;
  if (ns != 0) group.timed_bytes += *bytes;
  group.sized_ns += ns;
}

}  // namespace

void WorkTotaller::add(const model::Activity& activity, const model::ActivityScan& scan) {
  const model::Names& names = model_.names();
  if (const auto* copy = scan.row<Copy>())
    return add_transfer(copies_.find(names, activity.name), copy->bytes, activity.time.ns());
  if (const auto* fill = scan.row<Fill>())
    return add_transfer(fills_.find(names, activity.name), fill->bytes, activity.time.ns());
  Group& group = kernels_.find(names, activity.name);
  if (activity.time.begin == 0) {
    ++group.untimed;
    return;
  }
  group.durations.add(activity.time.end - activity.own_begin);
  group.serialized += scan.row<Dispatch>()->timing == Timing::kSerialized ? 1 : 0;
}

WorkTotals WorkTotaller::finish() {
  const model::Names& names = model_.names();
  trace::for_each_row<Counter>(model_.trace(), [&](const Counter& counter) {
    add_counter(kernels_.find(names, names.of(counter.kernel)).counters, names, counter);
  });
  return {kernels_.take_sorted(), copies_.take_sorted(), fills_.take_sorted()};
}

}  // namespace gputap::analysis
