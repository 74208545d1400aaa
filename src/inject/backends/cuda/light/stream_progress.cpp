#include "inject/backends/cuda/light/stream_progress.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/system.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/kernel_ids.h"
#include "inject/core/agent.h"

namespace gputap::cuda::light {
namespace {

// A mark that completes this long after the driver has passed it on has waited for work. An idle H200 takes
// up to 35 us, and up to 160 where code has just been loaded.
constexpr uint64_t kSurelyQueuedNs = 50'000;
constexpr uint64_t kSurelyQueuedAfterLoadNs = 250'000;
// The recorder converts the call's own times a little differently, and no work may precede its call.
constexpr uint64_t kClockSlackNs = 500;
// For each of its launches in a stretch that was overrun.
constexpr uint32_t kSamplesOfSuspect = 2;

uint64_t less(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

void StreamProgress::take_backlog() {
  backlog_.pieces.clear();
  backlog_.work.clear();
  backlog_.marks.clear();
  backlog_.drains.clear();
  stream_->take_backlog(backlog_);
  const auto to_ns = clock_.converter();
  auto whole = backlog_.work.begin();
  for (const Repeat& piece : backlog_.pieces) {
    Work& work = work_.emplace_back(piece.like != nullptr ? *piece.like : *whole++);
    if (piece.like == nullptr) continue;
    std::visit([&](auto& record) { record.correlation = piece.correlation; }, work.record);
    work.queued_ns = to_ns(piece.queued);
    work.called_ns = std::min(to_ns(piece.called) + kClockSlackNs, work.queued_ns);
  }
  marks_.insert(marks_.end(), backlog_.marks.begin(), backlog_.marks.end());
  for (const auto& [marks, ns] : backlog_.drains) {
    if (marks > marks_read_) marks_[marks - marks_read_ - 1].over_by_ns = ns;
  }
}

void StreamProgress::read_marks() {
  Context& context = stream_->context();
  for (; !marks_.empty(); marks_.pop_front(), ++marks_read_) {
    const Mark& mark = marks_.front();
    const std::optional<int64_t> own_ns = context.read(mark.event);
    if (!own_ns) break;
    context.bound_clock(*own_ns, mark.recorded_ns, std::min(mark.over_by_ns, clock_ns()));
    reached_.push_back({mark, *own_ns});
  }
}

bool StreamProgress::was_held_up(const Mark& mark, uint64_t end_ns) const {
  // The driver passes a mark on with the launch that it leads, which may first have to load its code.
  const uint64_t beside = mark.leads_work ? mark.covers : mark.covers - 1;
  if (beside < written_ || beside - written_ >= work_.size()) return false;
  const Work& work = work_[beside - written_];
  return end_ns > std::max(mark.recorded_ns, work.queued_ns) +
                      (work.loads_code ? kSurelyQueuedAfterLoadNs : kSurelyQueuedNs);
}

void StreamProgress::learn(Reached& reached, int64_t before_ns, UsualDurations& durations) {
  using enum Mark::Follows;
  Context& context = stream_->context();
  const Mark& mark = reached.mark;
  if (mark.follows == kNothing) return context.add_calibration(reached.own_ns - before_ns);
  if (mark.follows < kNothing || mark.covers <= written_) return;
  const Work& work = work_[mark.covers - written_ - 1];
  const uint64_t cost = context.event_cost_ns();
  const uint64_t end = less(context.to_host(reached.own_ns), cost);
  uint64_t begin = context.to_host(before_ns);
  // With no gate, an idle stream's events also hold the time that the host took.
  if (mark.follows == kTimedWork) {
    const bool has_waited = work.may_block || was_held_up(mark, end);
    if (!has_waited && work.loads_code) return;
    begin = std::max(begin, has_waited ? work.queued_ns : mark.recorded_ns);
    // It had ended before the mark was made.
    if (!has_waited && end <= begin + detail::kShortestNs) return;
  }
  reached.duration_ns = std::max(less(end, begin), detail::kShortestNs);
  stream_->note_duration(work.key, durations.add(work.key, reached.duration_ns, work.stands_for));
}

void StreamProgress::write_first(uint64_t begin_ns, uint64_t end_ns, Timing timing) {
  const auto write = [&]<class Record>(Record record) {
    record.begin = {begin_ns};
    record.end = {end_ns};
    record.agent = stream_->context().device().value_or(0);
    record.queue = stream_->queue();
    record.backend = Backend::kCuda;
    record.timing = timing;
    if constexpr (std::is_same_v<Record, Dispatch>) record.id = inject::per_process<KernelIds>().next();
    inject::Writer out;
    if (!out) return;
    if constexpr (requires { record.name; }) {
      if (work_.front().name != nullptr) record.name = out.literal(work_.front().name);
    }
    out.write(record, wire::MessageHeader::kSystemTimes);
  };
  std::visit(write, work_.front().record);
  work_.pop_front();
  ++written_;
  free_from_ns_ = end_ns;
}

void StreamProgress::write_estimated(size_t count, Stretch stretch, UsualDurations& durations) {
  placements_.clear();
  for (size_t at = 0; at < count; ++at) {
    const auto [usual_ns, is_steady] = durations.of(work_[at].key);
    placements_.push_back({work_[at].called_ns, work_[at].queued_ns, usual_ns, is_steady});
  }
  stretch.free_from_ns = free_from_ns_;
  if (place(placements_, stretch)) {
    std::map<uint64_t, uint32_t> launches;
    for (size_t at = 0; at < count; ++at) ++launches[work_[at].key];
    for (const auto& [key, number] : launches) {
      if (durations.suspect(key)) stream_->ask_for_samples(key, kSamplesOfSuspect * number);
    }
  }
  for (const Placement& each : placements_) write_first(each.begin_ns, each.end_ns, Timing::kEstimated);
}

void StreamProgress::write_up_to(const Reached& reached, UsualDurations& durations) {
  const Context& context = stream_->context();
  const Mark& mark = reached.mark;
  const uint64_t mark_ns = std::min(context.to_host(reached.own_ns), mark.over_by_ns);
  const uint64_t end = less(mark_ns, context.event_cost_ns());
  const size_t count = less(mark.covers, written_);
  if (count == 1 && reached.duration_ns != 0) {
    const uint64_t begin = std::max({less(end, reached.duration_ns), free_from_ns_, work_.front().called_ns});
    return write_first(begin, begin + reached.duration_ns, Timing::kSampled);
  }
  const bool is_exact = mark.follows != Mark::Follows::kObstacle && was_held_up(mark, end);
  write_estimated(count, {.over_by_ns = end, .ends_exactly = is_exact}, durations);
  free_from_ns_ = std::max(free_from_ns_, end);
}

void StreamProgress::poll(UsualDurations& durations, Tail tail) {
  take_backlog();
  reached_.clear();
  if (!marks_.empty()) stream_->context().enter([&] { read_marks(); });
  // All samples first, so that each serves the work before it too.
  for (Reached& reached : reached_) learn(reached, std::exchange(mark_own_ns_, reached.own_ns), durations);
  for (const Reached& reached : reached_) write_up_to(reached, durations);

  const bool may_ask = stream_->handle() != CU_STREAM_PER_THREAD &&
                       (tail == Tail::kAlways || (tail == Tail::kIfQuiet && !was_active()));
  if (may_ask && marks_.empty() && !work_.empty() && stream_->context().is_idle(stream_->handle()))
    write_estimated(work_.size(), {.over_by_ns = clock_ns()}, durations);
}

void StreamProgress::conclude(UsualDurations& durations) {
  take_backlog();
  marks_.clear();
  write_estimated(work_.size(), {.over_by_ns = clock_ns()}, durations);
}

}  // namespace gputap::cuda::light
