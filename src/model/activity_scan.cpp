#include "model/activity_scan.h"

#include <algorithm>
#include <array>
#include <deque>
#include <future>
#include <map>
#include <vector>

#include "base/system.h"

namespace gputap::model {

namespace {

using trace::kTableId;

constexpr size_t kBatchSize = 4096;

class ActivityScan {
 public:
  ActivityScan(const Model& model, const trace::Extent& extent, trace::Progress progress);

  // It is not full at the end.
  void read(std::vector<Activity>& batch);

 private:
  struct Queue {
    struct Work {
      uint64_t correlation = 0;
      trace::Interval time;
      NameId name = 0;
    };

    uint64_t kernels_end_ns = 0;
    // Those whose work has not begun.
    std::deque<StreamWait> waits;
    // Of the last millisecond, and the one before.
    std::deque<Work> recent;
  };

  // Without a queue, it stands for all of the device's.
  using QueueKey = std::pair<trace::DeviceKey, uint64_t>;
  static constexpr uint64_t kAllQueues = UINT64_MAX;

  template <DeviceWork Record>
  void add(const Record& record, Activity& activity);
  void add(const StreamWait& wait);
  void follow_waits(Activity& activity, Queue& queue, uint64_t correlation);
  EventWait resolve(const StreamWait& wait);
  EventWait resolve_command(const StreamWait& wait) const;

  trace::Cursor cursor_;
  ActivityReader reader_;
  trace::Join<EventRecord> event_records_;
  bool has_waits_;
  std::map<QueueKey, Queue> queues_;
};

ActivityScan::ActivityScan(const Model& model, const trace::Extent& extent, trace::Progress progress)
    : cursor_(model.trace(),
              std::array{kTableId<Dispatch>, kTableId<Copy>, kTableId<Fill>, kTableId<StreamWait>}, extent,
              std::move(progress)),
      reader_(model),
      event_records_(model.trace()),
      has_waits_(model.trace().row_count(kTableId<StreamWait>) != 0) {}

template <DeviceWork Record>
void ActivityScan::add(const Record& record, Activity& activity) {
  reader_.describe(record, activity);
  Queue& queue = queues_[{{record.process, record.backend, record.agent}, record.queue}];
  if constexpr (std::is_same_v<Record, Dispatch>) {
    // One that ends first ran beside the other, and so do those of OpenCL's queues that keep no order.
    if (record.backend != Backend::kOpenCl && activity.time.end > queue.kernels_end_ns)
      activity.own_begin = std::max(activity.time.begin, queue.kernels_end_ns);
    queue.kernels_end_ns = std::max(queue.kernels_end_ns, activity.time.end);
  }
  if (!has_waits_) return;
  if (const auto all = queues_.find({activity.device, kAllQueues}); all != queues_.end())
    follow_waits(activity, all->second, record.correlation);
  follow_waits(activity, queue, record.correlation);
  queue.recent.push_back({record.correlation, activity.time, activity.name});
  while (queue.recent.size() > 2 && queue.recent[1].time.end + kMillisecond < activity.time.begin)
    queue.recent.pop_front();
}

void ActivityScan::add(const StreamWait& wait) {
  queues_[{{wait.process, wait.backend, wait.agent}, wait.queue ? *wait.queue : kAllQueues}].waits.push_back(
      wait);
}

void ActivityScan::read(std::vector<Activity>& batch) {
  constexpr size_t kBlanksAtOnce = 32;
  batch.clear();
  size_t count = 0;
  for (const std::byte* row = nullptr; count < kBatchSize && (row = cursor_.next()) != nullptr;) {
    if (count == batch.size()) batch.resize(count + kBlanksAtOnce);
    trace::visit_row<Dispatch, Copy, Fill>(cursor_.table(), row,
                                           [&](const auto& work) { add(work, batch[count++]); });
    trace::visit_row<StreamWait>(cursor_.table(), row, [&](const StreamWait& wait) { add(wait); });
  }
  batch.resize(count);
}

// Of several events, it waited longest for the one that completed last.
void ActivityScan::follow_waits(Activity& activity, Queue& queue, uint64_t correlation) {
  for (; !queue.waits.empty() && queue.waits.front().correlation <= correlation; queue.waits.pop_front()) {
    const EventWait wait = resolve(queue.waits.front());
    if (!activity.wait || wait.over_by_ns >= activity.wait->over_by_ns) activity.wait = wait;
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

}  // namespace

void scan_activities(const Model& model, const trace::Extent& extent,
                     const std::function<void(std::span<const Activity>)>& visit, trace::Progress progress) {
  ActivityScan scan(model, extent, std::move(progress));
  std::vector<Activity> visited;
  std::vector<Activity> next;
  for (scan.read(visited); visited.size() == kBatchSize; std::swap(visited, next)) {
    auto visiting = std::async([&] { visit(visited); });
    scan.read(next);
    visiting.get();
  }
  visit(visited);
}

}  // namespace gputap::model
