#include "analysis/work_totals.h"

#include "analysis/kernel_estimates.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

void add_timed(Group& group, const model::Activity& activity) {
  const uint64_t ns = activity.time.end - activity.own_begin;
  group.durations.add(ns);
  if (activity.timing != Timing::kOrdinary) [[unlikely]] {
    group.serialized += activity.timing == Timing::kSerialized ? 1 : 0;
    group.estimated += activity.timing == Timing::kEstimated ? 1 : 0;
    group.is_sampled = group.is_sampled || is_of_light_depth(activity.timing);
  }
  if (!activity.bytes) return;
  group.has_bytes = true;
  group.bytes += *activity.bytes;
  if (ns != 0) group.timed_bytes += *activity.bytes;
  group.sized_ns += ns;
}

}  // namespace

void WorkTotaller::add(const model::Activity& activity) {
  const bool is_kernel = activity.table == trace::kTableId<Dispatch>;
  Group& group = (is_kernel                                 ? kernels_
                  : activity.table == trace::kTableId<Copy> ? copies_
                                                            : fills_)
                     .find(model_.names(), activity.name);
  if (!is_kernel || activity.time.begin != 0) return add_timed(group, activity);
  ++group.untimed;
}

WorkTotals WorkTotaller::finish() {
  const model::Names& names = model_.names();
  trace::for_each_row<Counter>(model_.trace(), [&](const Counter& counter) {
    add_counter(kernels_.find(names, names.of(counter.kernel)).counters, names, counter);
  });
  WorkTotals totals{kernels_.take_sorted(), copies_.take_sorted(), fills_.take_sorted()};
  add_estimates(model_, totals.kernels);
  return totals;
}

}  // namespace gputap::analysis
