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

constexpr size_t kMaxKinds = size_t{1} << 16;
// Of those, the ones that last. A kind must have come that often to be one.
constexpr size_t kMaxPatterns = size_t{1} << 14;
constexpr uint32_t kLeastSeenForPattern = 4;
// Seconds of the fastest launches, which pile up only where the driver holds the polling thread.
constexpr size_t kMaxBacklog = size_t{1} << 20;

[[gnu::cold, gnu::noinline]] void report_lost(const Work& work, uint64_t correlation) {
  inject::report_loss(LossCause::kNoTimes, 1);
  if (!std::holds_alternative<Dispatch>(work.record)) return;
  if (inject::Writer out; out)
    out.write_detail(LaunchEnd{.correlation = correlation, .backend = Backend::kCuda});
}

bool is_calibration_due(uint64_t timed) { return timed <= 16 || timed % 64 == 0; }

}  // namespace

[[gnu::noinline]] uint64_t Stream::mark(bool leads_work, Mark::Follows follows, uint64_t changes) {
  static constinit DriverFunction<CUevent, CUstream> record("cuEventRecord");
  const OwnCalls own;
  Mark mark{.event = context_->take_event(), .leads_work = leads_work};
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
  marked_pieces_ = std::max<uint64_t>(marked_pieces_, mark.covers);
  return ++changes_;
}

Stream::Kind& Stream::kind_of(uint64_t key) {
  if (kinds_.size() >= kMaxKinds)
    std::erase_if(kinds_, [](const auto& each) { return !each.second.pattern; });
  return kinds_[key];
}

Stream::Kind* Stream::keep_pattern(const Work& work) {
  Kind& kind = kind_of(work.key);
  if (!kind.pattern && kind.tally.seen >= kLeastSeenForPattern && patterns_ < kMaxPatterns) {
    kind.pattern = std::make_unique<const Work>(work);
    ++patterns_;
  }
  return kind.pattern ? &kind : nullptr;
}

Stream::Ticket Stream::begin_work(uint64_t key, Handling handling) {
  std::unique_lock lock(mutex_);
  Kind& known = kind_of(key);
  Ticket ticket{.key = key, .changes = ++changes_, .may_repeat = handling != Handling::kAlwaysTimed};
  ticket.is_timed = sampling_.takes(known.tally) || handling == Handling::kAlwaysTimed;
  known.may_repeat = !known.tally.is_due();
  ticket.stands_for = ++known.since_timed;
  if (ticket.is_timed) {
    known.since_timed = 0;
    open_timings_ += 1;
  }
  const bool is_due = is_mark_due(handling == Handling::kStartsEarly);
  count_for_others();
  const uint64_t others = others_work();
  const bool has_obstacle = others_work_ != others || has_obstacle_;
  others_work_ = others;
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
  if (word != nullptr && !has_obstacle) mark_tail(true);
  ticket.is_gated = word != nullptr && close_gate(handle_, word);
  ticket.changes =
      mark(true, ticket.is_gated || has_obstacle ? Mark::Follows::kObstacle : Mark::Follows::kAnything);
  if (ticket.is_gated && calibrates) ticket.changes = mark(true, Mark::Follows::kNothing, ticket.changes);
  return ticket;
}

void Stream::end_gate(uint64_t key) {
  const bool was_in_time = open_gate();
  const std::lock_guard lock(mutex_);
  Kind& known = kind_of(key);
  // Once may be the scheduler's doing.
  known.blocks = was_in_time ? 0 : std::min(known.blocks + 1, 8U);
  if (was_in_time) return;
  known.ungated_left = (1U << 4 * (known.blocks - 1)) - 1;
  // The host's lateness is in its time after all.
  if (!backlog_.marks.empty() && backlog_.marks.back().follows == Mark::Follows::kGatedWork)
    backlog_.marks.back().follows = Mark::Follows::kObstacle;
}

Stream::Kind* Stream::end_work(const Ticket& ticket, const Work* work) {
  std::unique_lock lock(mutex_);
  const bool is_lost = work != nullptr && backlog_.pieces.size() >= kMaxBacklog;
  if (work != nullptr && !is_lost) {
    backlog_.work.emplace_back(*work).stands_for = ticket.stands_for;
    backlog_.pieces.emplace_back();
    pieces_ += 1;
  }
  Kind* const kind = work != nullptr && ticket.may_repeat && !work->may_block ? keep_pattern(*work) : nullptr;
  lock.unlock();
  // No other thread can ask how far such a stream has got.
  if (work != nullptr && (ticket.is_timed || handle_ == CU_STREAM_PER_THREAD)) {
    using enum Mark::Follows;
    mark(false,
         !ticket.is_timed || is_lost ? kAnything
         : ticket.is_gated           ? kGatedWork
                                     : kTimedWork,
         ticket.changes);
  }
  if (ticket.is_gated) end_gate(ticket.key);
  if (ticket.is_timed) {
    lock.lock();
    open_timings_ -= 1;
    lock.unlock();
  }
  if (is_lost)
    report_lost(*work, std::visit([](const auto& record) { return record.correlation; }, work->record));
  return kind;
}

[[gnu::hot]] void Stream::end_repeat(Kind& kind, Repeat repeat) {
  std::unique_lock lock(mutex_);
  ++changes_;
  ++kind.since_timed;
  sampling_.pass(kind.tally);
  kind.may_repeat = !kind.tally.is_due();
  if (backlog_.pieces.size() >= kMaxBacklog) [[unlikely]] {
    lock.unlock();
    return report_lost(*kind.pattern, repeat.correlation);
  }
  repeat.like = kind.pattern.get();
  // The thread that polls has had it in its own cache.
  __builtin_prefetch(&backlog_.pieces.emplace_back(repeat) + 4, 1);
  pieces_ += 1;
}

uint64_t Stream::mark_tail(bool leads_work) {
  std::unique_lock lock(mutex_);
  if (marked_pieces_ != pieces_) {
    lock.unlock();
    mark(leads_work);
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
  const auto found = kinds_.find(key);
  if (found == kinds_.end()) return;
  Kind& kind = found->second;
  sampling_.note(kind.tally, ns);
  kind.may_repeat = !kind.tally.is_due();
}

void Stream::ask_for_samples(uint64_t key, uint32_t count) {
  const std::lock_guard lock(mutex_);
  Kind& kind = kind_of(key);
  sampling_.hasten(kind.tally, count);
  kind.may_repeat = !kind.tally.is_due();
}

}  // namespace gputap::cuda::light
