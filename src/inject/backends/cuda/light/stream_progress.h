// How far one stream has got, for the thread that polls. It writes the work that has ended.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "inject/backends/cuda/light/placement.h"
#include "inject/backends/cuda/light/stream.h"
#include "inject/backends/cuda/light/usual_durations.h"
#include "inject/core/host_clock.h"

namespace gputap::cuda::light {

class StreamProgress {
 public:
  // Whether the driver may be asked about the work behind the last mark.
  enum class Tail : uint8_t { kNever, kIfQuiet, kAlways };

  explicit StreamProgress(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  Stream& stream() const { return *stream_; }
  // No thread has it at hand.
  bool is_abandoned() const { return stream_.use_count() == 1; }
  // It had been given work since the poll before the last.
  bool was_active() const { return !backlog_.pieces.empty(); }
  bool has_open_work() const { return !work_.empty() || !marks_.empty(); }

  // Hold OwnCalls.
  void poll(UsualDurations& durations, Tail tail);
  // Its context is gone, and its events with it.
  void conclude(UsualDurations& durations);

 private:
  struct Reached {
    Mark mark;
    int64_t own_ns = 0;
    // Of the one piece of work that it timed, else 0.
    uint64_t duration_ns = 0;
  };

  void take_backlog();
  void read_marks();
  // Whether work ahead of it was what kept it until then.
  bool was_held_up(const Mark& mark, uint64_t end_ns) const;
  void learn(Reached& reached, int64_t before_ns, UsualDurations& durations);
  void write_up_to(const Reached& reached, UsualDurations& durations);
  void write_estimated(size_t count, Stretch stretch, UsualDurations& durations);
  void write_first(uint64_t begin_ns, uint64_t end_ns, Timing timing);

  std::shared_ptr<Stream> stream_;
  inject::HostClock clock_;
  Backlog backlog_;
  std::deque<Work> work_;
  std::deque<Mark> marks_;
  // How many came before those.
  uint64_t written_ = 0;
  uint64_t marks_read_ = 0;
  std::vector<Reached> reached_;
  std::vector<Placement> placements_;
  // Of the latest mark that was read.
  int64_t mark_own_ns_ = 0;
  uint64_t free_from_ns_ = 0;
};

}  // namespace gputap::cuda::light
