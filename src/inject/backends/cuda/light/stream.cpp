#include "inject/backends/cuda/light/stream.h"

#include <utility>

#include "base/system.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/light/gate.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/agent.h"

namespace gputap::cuda::light {
namespace {

// Among kernels that start early, marks are this much rarer.
constexpr uint64_t kEarlyFactor = 8;
constexpr size_t kMaxKnown = size_t{1} << 16;
// Seconds of the fastest launches, which pile up only where the driver holds the polling thread.
constexpr size_t kMaxBacklog = size_t{1} << 20;

bool is_calibration_due(uint64_t timed) { return timed <= 16 || timed % 64 == 0; }

}  // namespace

uint64_t Stream::others_work() const {
  const bool is_legacy = handle_ == CU_STREAM_LEGACY;
  return is_legacy || is_blocking_ ? context_->work_count(!is_legacy).load(std::memory_order_relaxed) : 0;
}

uint64_t Stream::mark(Mark::Follows follows, uint64_t changes) {
  static constinit DriverFunction<CUevent, CUstream> record("cuEventRecord");
  const OwnCalls own;
  Mark mark{.event = context_->take_event()};
  std::unique_lock lock(mutex_);
  mark.covers = pieces_;
  lock.unlock();
  mark.recorded_ns = clock_ns();
  if (mark.event == nullptr) return 0;
  if (!record(mark.event, handle_)) {
    context_->give_back(mark.event);
    return 0;
  }
  lock.lock();
  if (changes == changes_ || follows == Mark::Follows::kObstacle) mark.follows = follows;
  if (others_work() != others_work_) mark.follows = Mark::Follows::kObstacle;
  backlog_.marks.push_back(mark);
  ++marks_;
  marked_pieces_ = std::max(marked_pieces_, mark.covers);
  return ++changes_;
}

Stream::Ticket Stream::begin_work(uint64_t key, Handling handling) {
  std::unique_lock lock(mutex_);
  if (known_.size() >= kMaxKnown) known_.clear();
  Known& known = known_[key];
  Ticket ticket{.key = key, .changes = ++changes_};
  ticket.is_timed = sampling_.takes(known.tally) || handling == Handling::kAlwaysTimed;
  ticket.stands_for = ++known.since_timed;
  if (ticket.is_timed) known.since_timed = 0;
  const bool is_due =
      pieces_ - marked_pieces_ >= kLightMarkEvery * (handling == Handling::kStartsEarly ? kEarlyFactor : 1);
  if (handle_ == CU_STREAM_LEGACY || is_blocking_)
    context_->work_count(!is_blocking_).fetch_add(1, std::memory_order_relaxed);
  const uint64_t others = others_work();
  const bool has_obstacle = std::exchange(others_work_, others) != others || has_obstacle_;
  has_obstacle_ = false;
  if (!has_obstacle && !is_due && !ticket.is_timed) [[likely]] {
    return ticket;
  }
  bool wants_gate = ticket.is_timed && handling == Handling::kUsual;
  if (wants_gate && known.ungated_left != 0) {
    --known.ungated_left;
    wants_gate = false;
  }
  const bool calibrates = wants_gate && is_calibration_due(++timed_);
  lock.unlock();

  const OwnCalls own;
  uint32_t* const word = wants_gate && !streams().has_captures() ? context_->gate_word() : nullptr;
  // A mark behind the gate does not tell when the work ahead of it ended.
  if (word != nullptr && !has_obstacle) mark_tail();
  ticket.is_gated = word != nullptr && close_gate(handle_, word);
  ticket.changes =
      mark(ticket.is_gated || has_obstacle ? Mark::Follows::kObstacle : Mark::Follows::kAnything);
  if (ticket.is_gated && calibrates) ticket.changes = mark(Mark::Follows::kNothing, ticket.changes);
  return ticket;
}

void Stream::end_gate(uint64_t key) {
  const bool was_in_time = open_gate();
  const std::lock_guard lock(mutex_);
  Known& known = known_[key];
  // Once may be the scheduler's doing.
  known.blocks = was_in_time ? 0 : std::min(known.blocks + 1, 8U);
  if (was_in_time) return;
  known.ungated_left = (1U << 4 * (known.blocks - 1)) - 1;
  // The host's lateness is in its time after all.
  if (!backlog_.marks.empty() && backlog_.marks.back().follows == Mark::Follows::kGatedWork)
    backlog_.marks.back().follows = Mark::Follows::kObstacle;
}

void Stream::end_work(const Ticket& ticket, const Work* work) {
  std::unique_lock lock(mutex_);
  const bool is_lost = work != nullptr && backlog_.work.size() >= kMaxBacklog;
  if (work != nullptr && !is_lost) {
    backlog_.work.emplace_back(*work).stands_for = ticket.stands_for;
    ++pieces_;
  }
  lock.unlock();
  // No other thread can ask how far such a stream has got.
  if (work != nullptr && (ticket.is_timed || handle_ == CU_STREAM_PER_THREAD)) {
    using enum Mark::Follows;
    mark(!ticket.is_timed || is_lost ? kAnything : ticket.is_gated ? kGatedWork : kTimedWork, ticket.changes);
  }
  if (ticket.is_gated) end_gate(ticket.key);
  if (!is_lost) return;
  inject::report_loss(LossCause::kNoTimes, 1);
  if (const auto* kernel = std::get_if<Dispatch>(&work->record)) {
    if (inject::Writer out; out)
      out.write_detail(LaunchEnd{.correlation = kernel->correlation, .backend = Backend::kCuda});
  }
}

uint64_t Stream::mark_tail() {
  std::unique_lock lock(mutex_);
  if (marked_pieces_ != pieces_) {
    lock.unlock();
    mark();
    lock.lock();
  }
  return marks_;
}

void Stream::note_drained(uint64_t marks) {
  const Drained drained{marks, clock_ns()};
  const std::lock_guard lock(mutex_);
  if (backlog_.drains.empty() || backlog_.drains.back().marks < marks) backlog_.drains.push_back(drained);
}

void Stream::note_obstacle() {
  const std::lock_guard lock(mutex_);
  has_obstacle_ = true;
  ++changes_;
}

void Stream::take_backlog(Backlog& empty) {
  const std::lock_guard lock(mutex_);
  std::swap(backlog_, empty);
}

void Stream::note_duration(uint64_t key, uint64_t ns) {
  const std::lock_guard lock(mutex_);
  if (const auto known = known_.find(key); known != known_.end()) sampling_.note(known->second.tally, ns);
}

}  // namespace gputap::cuda::light
