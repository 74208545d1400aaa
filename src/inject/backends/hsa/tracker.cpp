#include "inject/backends/hsa/tracker.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>

#include "inject/backends/hsa/dispatch_counters.h"
#include "inject/backends/hsa/watches.h"

namespace gputap::hsa {
namespace {

// How far the runtime's translation of device times is ever off.
constexpr uint64_t kClockSlack = kMillisecond;

amd_signal_t& fields_of(hsa_signal_t signal) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is that address
  return *reinterpret_cast<amd_signal_t*>(signal.handle);
}

// The device writes these.
template <class Field>
auto observe(const Field& field) {
  return __atomic_load_n(&field, __ATOMIC_ACQUIRE);
}

void set_times(Work& work, uint64_t begin, uint64_t end) {
  std::visit(
      [&](auto& record) {
        record.begin = {begin};
        record.end = {end};
      },
      work.record);
}

// One that the runtime does, and times.
bool is_copy(const Work& work) {
  const auto* piece = std::get_if<Piece>(&work.record);
  return piece != nullptr && !piece->is_kernel;
}

// A copy engine's stamps lie behind the signal's public part. This only tells when to ask for them.
uint64_t engine_end_of(hsa_signal_t signal) {
  constexpr size_t kWord = 12;
  return observe(reinterpret_cast<const uint64_t*>(&fields_of(signal))[kWord]);
}

bool runs_kernel(const Pending& entry) {
  return !is_copy(entry) && !std::holds_alternative<Barrier>(entry.record);
}

// For a kernel, a number that is its own, if it comes before dispatch `id` on another queue of that GPU.
uint64_t mark_if_in_the_way(const Pending& entry, uint64_t id, uint32_t node, uint32_t queue) {
  const auto is_beside = [&](const auto& other) { return other.agent == node && other.queue != queue; };
  if (const auto* other = std::get_if<Dispatch>(&entry.record))
    return is_beside(*other) && other->id < id ? other->id : 0;
  const auto* blit = std::get_if<Piece>(&entry.record);
  return blit != nullptr && blit->is_kernel && is_beside(*blit) && blit->turn <= id ? ~blit->turn : 0;
}

void write_dispatch(Dispatch& dispatch, const Work& work, bool is_timed) {
  const Kernel* kernel = work.kernel.get();
  if (dispatch_counters().write_results(dispatch, kernel)) dispatch.timing = Timing::kSerialized;
  if (work.watch != 0) watches().finish(work.watch, dispatch);
  if (!work.is_recorded) return;
  inject::Writer out;
  if (!out) return;
  if (!is_timed) {
    out.write_detail(LaunchEnd{dispatch.correlation, dispatch.graph_node, 0, Backend::kHsa, dispatch.id});
    return;
  }
  if (kernel != nullptr) dispatch.name = out.text(kernel->name);
  out.write(dispatch, wire::MessageHeader::kSystemTimes);
}

hsa_signal_t take_signal(std::vector<hsa_signal_t>& spare, uint64_t attributes) {
  hsa_signal_t signal{};
  if (spare.empty())
    return runtime.hsa_amd_signal_create(1, 0, nullptr, attributes, &signal) == HSA_STATUS_SUCCESS
               ? signal
               : hsa_signal_t{};
  signal = spare.back();
  spare.pop_back();
  fields_of(signal).end_ts = 0;
  runtime.hsa_signal_silent_store_relaxed(signal, 1);
  return signal;
}

void destroy_signals(std::vector<hsa_signal_t>& signals) {
  for (const hsa_signal_t signal : signals) runtime.hsa_signal_destroy(signal);
  signals.clear();
}

}  // namespace

Tracker& tracker() { return inject::per_process<Tracker>(); }

void Tracker::open() {
  const std::lock_guard lock(mutex_);
  clock_ = SystemClock(runtime);
  is_open_ = true;
}

void Tracker::destroy_spare_signals() {
  const std::lock_guard lock(mutex_);
  for (Lane& lane : lanes_) destroy_signals(lane.spare_signals);
  destroy_signals(spare_forwarding_signals_);
}

void Tracker::close() {
  collect();
  // The device may yet write to the signals of work that is still running, so those go with the runtime.
  destroy_spare_signals();
  const std::scoped_lock lock(writing_, mutex_);
  is_open_ = false;
  spare_forwarding_signals_.clear();
  for (Pending& entry : forwarded_) entry.forward_to = {};
  lanes_.clear();
  copies_ = {};
  borrowers_.clear();
  finished_.clear();
}

Lane& Tracker::add_lane() {
  const std::lock_guard lock(mutex_);
  return lanes_.emplace_back();
}

void Tracker::empty(Lane& lane) {
  poll(lane);
  while (!lane.pending.empty()) retire(lane.pending.begin(), spare_);
  destroy_signals(lane.spare_signals);
}

void Tracker::remove_lane(Lane& lane) {
  const std::lock_guard lock(mutex_);
  empty(lane);
  lanes_.remove_if([&](const Lane& each) { return &each == &lane; });
}

void Tracker::number(Work& work, const Origin& origin) {
  const auto next_node = [&]() -> uint64_t {
    if (!origin.is_in_graph) return 0;
    GraphProgress& graph = graph_of_thread_[origin.thread];
    if (graph.correlation != origin.correlation) graph = {origin.correlation};
    return ++graph.nodes;
  };
  if (auto* dispatch = std::get_if<Dispatch>(&work.record)) {
    dispatch->id = ++last_dispatch_id_;
    dispatch->graph_node = next_node();
  } else if (auto* piece = std::get_if<Piece>(&work.record)) {
    piece->turn = last_dispatch_id_ + 1;
    piece->graph_node = next_node();
  }
}

hsa_signal_t Tracker::follow(Lane& lane, Work& work, const Origin& origin, hsa_signal_t signal) {
  const std::lock_guard lock(mutex_);
  number(work, origin);
  if (spare_.empty()) spare_.emplace_back();
  const auto entry = spare_.begin();
  static_cast<Work&>(*entry) = work;
  entry->lane = &lane;
  if (signal.handle == 0 ? use_pooled(*entry) : try_borrow(entry, signal)) {
    lane.pending.splice(lane.pending.end(), spare_, entry);
  } else if (signal.handle != 0 && use_forwarded(*entry, signal)) {
    forwarded_.splice(forwarded_.end(), spare_, entry);
  } else {
    finished_.splice(finished_.end(), spare_, entry);
    ++finished_count_;
    return signal;
  }
  return entry->signal;
}

bool Tracker::use_pooled(Pending& entry) {
  Lane& lane = *entry.lane;
  while (lane.spare_signals.empty() && !lane.pending.empty() && try_finish(lane.pending.begin())) continue;
  entry.use = Pending::Signal::kPooled;
  // Nobody waits for it, so it needs no interrupt, and takes none of the process's 4,096 events.
  entry.signal = take_signal(lane.spare_signals, HSA_AMD_SIGNAL_AMD_GPU_ONLY);
  return entry.signal.handle != 0;
}

bool Tracker::finish_borrower_of(hsa_signal_t signal) {
  const auto borrower = borrowers_.find(signal.handle);
  return borrower == borrowers_.end() || !borrower->second || try_finish(*borrower->second);
}

bool Tracker::try_borrow(Ticket entry, hsa_signal_t signal) {
  if (!finish_borrower_of(signal)) return false;
  borrowers_[signal.handle] = entry;
  entry->use = Pending::Signal::kBorrowed;
  entry->signal = signal;
  entry->stale_end = observe(fields_of(signal).end_ts);
  entry->first_value = observe(fields_of(signal).value);
  if (!is_copy(*entry)) return true;
  entry->stale_engine_end = engine_end_of(signal);
  entry->submitted_ns = clock_ns();
  return true;
}

bool Tracker::use_forwarded(Pending& entry, hsa_signal_t original) {
  entry.use = Pending::Signal::kForwarded;
  entry.forward_to = original;
  entry.first_value = 1;
  entry.submitted_ns = clock_ns();
  entry.signal = take_signal(spare_forwarding_signals_, 0);
  const auto handler = [](hsa_signal_value_t /*value*/, void* pending) {
    tracker().forward(*static_cast<Pending*>(pending));
    return false;
  };
  return entry.signal.handle != 0 &&
         runtime.hsa_amd_signal_async_handler(entry.signal, HSA_SIGNAL_CONDITION_LT, 1, handler, &entry) ==
             HSA_STATUS_SUCCESS;
}

// On the runtime's thread.
void Tracker::forward(Pending& entry) {
  std::unique_lock lock(mutex_);
  // Null where the copy was refused, or the runtime is shutting down.
  const hsa_signal_t original = entry.forward_to;
  if (original.handle != 0) {
    read_times(entry);
    // The application may time the last use of its signal.
    if (finish_borrower_of(original)) {
      fields_of(original).start_ts = fields_of(entry.signal).start_ts;
      fields_of(original).end_ts = fields_of(entry.signal).end_ts;
    }
  }
  const auto ticket = std::find_if(forwarded_.begin(), forwarded_.end(),
                                   [&](const Pending& each) { return &each == &entry; });
  if (ticket != forwarded_.end()) {
    if (is_open_) inject::guarded([&] { spare_forwarding_signals_.push_back(entry.signal); });
    std::list<Pending>& to = original.handle != 0 ? finished_ : spare_;
    to.splice(to.end(), forwarded_, ticket);
    ++finished_count_;
  }
  lock.unlock();
  if (original.handle != 0) runtime.hsa_signal_subtract_screlease(original, 1);
}

void Tracker::cancel_copy(hsa_signal_t given, hsa_signal_t original) {
  // HIP tries another way after a refusal. Its call still holds the transfer, so nothing is written here.
  const auto let_go = [](Pending& entry) {
    if (entry.transfer != nullptr) std::exchange(entry.transfer, nullptr)->release();
  };
  const std::lock_guard lock(mutex_);
  if (given.handle == original.handle) {
    if (const std::optional<Ticket> entry = borrowers_[given.handle]) {
      let_go(**entry);
      retire(*entry, spare_);
    }
    return;
  }
  for (Pending& entry : forwarded_) {
    if (entry.signal.handle != given.handle) continue;
    let_go(entry);
    entry.forward_to = {};
  }
  runtime.hsa_signal_store_screlease(given, 0);
}

void Tracker::release(hsa_signal_t signal, bool is_destroyed) {
  const std::lock_guard lock(mutex_);
  if (!finish_borrower_of(signal)) {
    // Its stamps could no longer be told from those of the next use.
    retire(*borrowers_[signal.handle], is_destroyed ? spare_ : finished_);
  }
  if (is_destroyed) borrowers_.erase(signal.handle);
}

// A copy's stamps lie where only the runtime can read them, and it gives earlier ones while the copy is
// running.
bool Tracker::read_copy_times(Pending& entry) const {
  const int64_t value = observe(fields_of(entry.signal).value);
  const bool has_fallen = value < entry.first_value;
  const auto is_new = [](uint64_t stamp, uint64_t stale) { return stamp != 0 && stamp != stale; };
  // A runtime that was built with assertions complains on stderr when it is asked too early.
  if (value > 0 && !is_new(engine_end_of(entry.signal), entry.stale_engine_end) &&
      !is_new(observe(fields_of(entry.signal).end_ts), entry.stale_end))
    return false;
  hsa_amd_profiling_async_copy_time_t time{};
  if (runtime.hsa_amd_profiling_get_async_copy_time(entry.signal, &time) != HSA_STATUS_SUCCESS) return false;
  const uint64_t begin = clock_.to_ns(time.start);
  const uint64_t end = clock_.to_ns(time.end);
  if (begin + (has_fallen ? kClockSlack : 0) < entry.submitted_ns || end < begin ||
      end > clock_ns() + kClockSlack)
    return false;
  set_times(entry, begin, end);
  return true;
}

bool Tracker::read_times(Pending& entry) const {
  if (is_copy(entry)) return read_copy_times(entry);
  const amd_signal_t& signal = fields_of(entry.signal);
  const uint64_t end = observe(signal.end_ts);
  if (end == 0 || (entry.use == Pending::Signal::kBorrowed && end == entry.stale_end)) return false;
  set_times(entry, observe(signal.start_ts), end);
  return true;
}

bool Tracker::try_finish(Ticket entry) {
  // Read first: the device stamps a signal before it lowers it. A borrowed one may have been raised again
  // since.
  const bool is_zero = observe(fields_of(entry->signal).value) <= 0;
  if (entry->use == Pending::Signal::kPooled && !is_zero) return false;
  if (!read_times(*entry) && !(is_zero && (entry->use == Pending::Signal::kPooled || entry->first_value > 0)))
    return false;
  retire(entry, finished_);
  return true;
}

void Tracker::retire(Ticket entry, std::list<Pending>& to) {
  if (entry->use == Pending::Signal::kPooled) {
    entry->lane->spare_signals.push_back(entry->signal);
  } else {
    borrowers_[entry->signal.handle].reset();
  }
  to.splice(to.end(), entry->lane->pending, entry);
  finished_count_.store(finished_.size(), std::memory_order_relaxed);
}

void Tracker::poll(Lane& lane) {
  // From the back, so that none is found finished while one that ran before it is passed over.
  std::list<Pending> found;
  for (auto next = lane.pending.end(); next != lane.pending.begin();) {
    if (try_finish(std::prev(next))) {
      found.splice(found.begin(), finished_, std::prev(finished_.end()));
    } else {
      --next;
    }
  }
  finished_.splice(finished_.end(), found);
}

size_t Tracker::count_open(Lane& lane) {
  const std::lock_guard lock(mutex_);
  while (!lane.pending.empty() && try_finish(lane.pending.begin())) continue;
  return lane.pending.size() + static_cast<size_t>(std::ranges::count(forwarded_, &lane, &Pending::lane));
}

uint64_t Tracker::open_dispatch_before(uint64_t id, uint32_t node, uint32_t queue) {
  const std::lock_guard lock(mutex_);
  const auto mark = [&](const Pending& entry) { return mark_if_in_the_way(entry, id, node, queue); };
  for (Lane& lane : lanes_) {
    while (!lane.pending.empty() && try_finish(lane.pending.begin())) continue;
    const auto first = std::find_if(lane.pending.begin(), lane.pending.end(), runs_kernel);
    if (first != lane.pending.end() && mark(*first) != 0) return mark(*first);
  }
  const auto forwarded = std::find_if(forwarded_.begin(), forwarded_.end(), mark);
  return forwarded != forwarded_.end() ? mark(*forwarded) : 0;
}

void Tracker::wait_for_dispatches(uint64_t patience_ns) {
  const uint64_t deadline = clock_ns() + patience_ns;
  std::unique_lock lock(mutex_);
  const auto is_awaited = [last = last_dispatch_id_](const Pending& entry) {
    const auto* dispatch = std::get_if<Dispatch>(&entry.record);
    return dispatch != nullptr && dispatch->id <= last;
  };
  const auto is_busy = [&](Lane& lane) {
    poll(lane);
    return std::ranges::any_of(lane.pending, is_awaited);
  };
  while ((std::ranges::any_of(lanes_, is_busy) || std::ranges::any_of(forwarded_, is_awaited)) &&
         clock_ns() < deadline) {
    lock.unlock();
    sleep_ns(200 * kMicrosecond);
    lock.lock();
  }
}

Time Tracker::to_ns(const Pending& entry, Time time) const {
  uint64_t ticks = 0;
  if (!time || is_copy(entry)) return time;
  const hsa_status_t status =
      runtime.hsa_amd_profiling_convert_tick_to_system_domain(entry.agent, time.value, &ticks);
  return Time{status == HSA_STATUS_SUCCESS ? clock_.to_ns(ticks) : 0};
}

void Tracker::write(Pending& entry) const {
  if (!entry.is_recorded && !std::holds_alternative<Dispatch>(entry.record)) return;
  std::visit(
      [&]<class Record>(Record& record) {
        // The end first: that may make the runtime measure its clocks anew, and both then use the same
        // measurement.
        record.end = to_ns(entry, record.end);
        record.begin = to_ns(entry, record.begin);
        const bool is_timed = record.begin && record.end.value >= record.begin.value;
        if (!is_timed && entry.is_recorded)
          inject::report_loss(record.begin && record.end ? LossCause::kReversedTimes : LossCause::kNoTimes,
                              1);
        if constexpr (std::is_same_v<Record, Dispatch>) {
          write_dispatch(record, entry, is_timed);
        } else if constexpr (std::is_same_v<Record, Piece>) {
          if (!is_timed) record.begin = {};
          if (entry.transfer != nullptr) return entry.transfer->add(record);
          if (is_timed) write_piece(record);
        } else if (inject::Writer out; out && is_timed) {
          out.write(record, wire::MessageHeader::kSystemTimes);
        }
      },
      entry.record);
  entry.kernel = nullptr;
  if (entry.transfer != nullptr) entry.transfer->release();
}

void Tracker::write_aborted() {
  const std::lock_guard lock(mutex_);
  const auto write_all = [](const std::list<Pending>& entries) {
    for (const Pending& entry : entries) {
      const auto* open = std::get_if<Dispatch>(&entry.record);
      if (inject::Writer out; out && open != nullptr && entry.is_recorded)
        out.write_detail(AbortedKernel{open->correlation, open->graph_node, open->id, 0, open->agent,
                                       open->queue, Backend::kHsa, KernelState::kUnfinished});
    }
  };
  for (const Lane& lane : lanes_) write_all(lane.pending);
  write_all(forwarded_);
}

bool Tracker::collect() {
  const std::lock_guard writing(writing_);
  std::unique_lock lock(mutex_);
  if (!is_open_) return false;
  poll(copies_);
  bool under_way = !copies_.pending.empty();
  for (Lane& lane : lanes_) {
    poll(lane);
    under_way = under_way || !lane.pending.empty();
  }
  under_way = under_way || std::any_of(forwarded_.begin(), forwarded_.end(),
                                       [](const Pending& entry) { return entry.forward_to.handle != 0; });
  std::list<Pending> batch;
  batch.swap(finished_);
  finished_count_ = 0;
  lock.unlock();

  for (Pending& entry : batch) write(entry);
  lock.lock();
  spare_.splice(spare_.end(), batch);
  return under_way;
}

}  // namespace gputap::hsa
