#include "model/activity_scan.h"

#include <algorithm>
#include <array>

#include "base/system.h"

namespace gputap::model {

using trace::kTableId;

ActivityScan::ActivityScan(const Model& model, const trace::Extent& extent, trace::Progress progress)
    : cursor_(model.trace(),
              std::array{kTableId<Dispatch>, kTableId<Copy>, kTableId<Fill>, kTableId<StreamWait>}, extent,
              std::move(progress)),
      reader_(model),
      event_records_(model.trace()),
      has_waits_(model.trace().row_count(kTableId<StreamWait>) != 0) {}

template <DeviceWork Record>
void ActivityScan::add(const Record& record) {
  activity_ = reader_.describe(record);
  Queue& queue = queues_[{activity_.device, record.queue}];
  if constexpr (std::is_same_v<Record, Dispatch>) {
    // One that ends first ran beside the other, and so do those of OpenCL's queues that keep no order.
    if (record.backend != Backend::kOpenCl && activity_.time.end > queue.kernels_end_ns)
      activity_.own_begin = std::max(activity_.time.begin, queue.kernels_end_ns);
    queue.kernels_end_ns = std::max(queue.kernels_end_ns, activity_.time.end);
  }
  if (!has_waits_) return;
  if (const auto all = queues_.find({activity_.device, kAllQueues}); all != queues_.end())
    follow_waits(all->second, record.correlation);
  follow_waits(queue, record.correlation);
  queue.recent.push_back({record.correlation, activity_.time, activity_.name});
  while (queue.recent.size() > 2 && queue.recent[1].time.end + kMillisecond < activity_.time.begin)
    queue.recent.pop_front();
}

void ActivityScan::add(const StreamWait& wait) {
  queues_[{{wait.process, wait.backend, wait.agent}, wait.queue ? *wait.queue : kAllQueues}].waits.push_back(
      wait);
}

const Activity* ActivityScan::next() {
  while ((row_ = cursor_.next()) != nullptr) {
    trace::visit_row<Dispatch, Copy, Fill, StreamWait>(cursor_.table(), row_,
                                                       [&](const auto& record) { add(record); });
    if (cursor_.table() != kTableId<StreamWait>) return &activity_;
  }
  return nullptr;
}

// Of several events, it waited longest for the one that completed last.
void ActivityScan::follow_waits(Queue& queue, uint64_t correlation) {
  for (; !queue.waits.empty() && queue.waits.front().correlation <= correlation; queue.waits.pop_front()) {
    const EventWait wait = resolve(queue.waits.front());
    if (!activity_.wait || wait.over_by_ns >= activity_.wait->over_by_ns) activity_.wait = wait;
  }
}

EventWait ActivityScan::resolve(const StreamWait& wait) {
  const EventRecord* record = event_records_.find({wait.process, wait.backend, wait.awaited});
  if (record == nullptr)
    return wait.backend == Backend::kOpenCl && wait.awaited != 0 ? resolve_command(wait) : EventWait();
  const std::deque<Queue::Work>& recent =
      queues_[{{record->process, record->backend, record->agent}, record->queue}].recent;
  const auto after = std::ranges::upper_bound(recent, record->correlation, {}, &Queue::Work::correlation);
  return {.awaited = after != recent.begin() ? after[-1].name : 0,
          .over_by_ns = after != recent.end() ? after->time.begin : UINT64_MAX};
}

// OpenCL's events are its commands. One that is not among the latest of any queue ended long ago.
EventWait ActivityScan::resolve_command(const StreamWait& wait) const {
  for (auto queue = queues_.lower_bound({{wait.process, wait.backend, 0}, 0});
       queue != queues_.end() && std::get<0>(queue->first.first) == wait.process; ++queue) {
    const std::deque<Queue::Work>& recent = queue->second.recent;
    const auto found = std::ranges::lower_bound(recent, wait.awaited, {}, &Queue::Work::correlation);
    if (found != recent.end() && found->correlation == wait.awaited)
      return {.awaited = found->name, .over_by_ns = found->time.end};
  }
  return {.over_by_ns = 0};
}

}  // namespace gputap::model
