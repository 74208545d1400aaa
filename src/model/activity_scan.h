// The devices' work in order of time, with what follows from the order of its queues.
#pragma once

#include <deque>
#include <map>

#include "model/activity.h"
#include "trace/scan.h"

namespace gputap::model {

// For one thread.
class ActivityScan {
 public:
  ActivityScan(const Model& model, const trace::Extent& extent, trace::Progress progress = {});

  // Null at the end. Valid until the next call. Kernels without times come first, at 0.
  const Activity* next();

  // The row of the last one, or null where it is of another table.
  template <DeviceWork Record>
  const Record* row() const {
    return cursor_.table() == trace::kTableId<Record> ? &trace::row_as<Record>(row_) : nullptr;
  }

  HostReader& host(uint32_t process) { return reader_.host(process); }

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
  void add(const Record& record);
  void add(const StreamWait& wait);
  void follow_waits(Queue& queue, uint64_t correlation);
  EventWait resolve(const StreamWait& wait);
  EventWait resolve_command(const StreamWait& wait) const;

  trace::Cursor cursor_;
  ActivityReader reader_;
  trace::Join<EventRecord> event_records_;
  bool has_waits_;
  std::map<QueueKey, Queue> queues_;
  const std::byte* row_ = nullptr;
  Activity activity_;
};

}  // namespace gputap::model
