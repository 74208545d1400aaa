#include "inject/backends/hsa/watches.h"

#include "inject/backends/hsa/metric_list.h"
#include "inject/backends/hsa/tracker.h"

namespace gputap::hsa {
namespace {

constexpr uint64_t kClientPatience = 5 * kSecond;
constexpr uint64_t kDeliveryPeriod = 100 * kMicrosecond;

GPUTAP_THREAD_LOCAL bool is_delivering = false;

template <auto kEntry>
hsa_signal_value_t wait_for_signal(hsa_signal_t signal, hsa_signal_condition_t condition,
                                   hsa_signal_value_t value, uint64_t limit, hsa_wait_state_t state) {
  const hsa_signal_value_t seen = (runtime.*kEntry)(signal, condition, value, limit, state);
  if (has_meters.load(std::memory_order_relaxed)) inject::guarded([] { watches().follow_wait(); });
  return seen;
}

}  // namespace

Watches& watches() { return inject::per_process<Watches>(); }

Watches::Ticket Watches::offer(const PacketInfo& packet, const Device& device) {
  QueueClient* client = are_packets_wanted ? queue_client.load() : nullptr;
  Entry entry{client != nullptr ? client->on_packet(packet) : Watch(), packet.queue_id};
  if (!entry.watch.on_end) return {};
  if (entry.watch.meter != nullptr) {
    entry.result.measurement.failure =
        failure_of([&] { entry.profile = static_cast<GpuMeter&>(*entry.watch.meter).lend_profile(device); });
  }
  const std::lock_guard lock(mutex_);
  if (!thread_) thread_.emplace([this] { return deliver(); });
  Ticket ticket{++last_number_, entry.profile};
  if (entry.watch.meter != nullptr) {
    awaited_.emplace(entry.queue, ticket.number);
    entry.has_own_signal = packet.packet->completion_signal.handle != 0;
    if (entry.has_own_signal) ++own_signals_;
  }
  running_.emplace(ticket.number, std::move(entry));
  if (running_.size() == 1) thread_->wake();
  return ticket;
}

void Watches::finish(uint64_t number, const Dispatch& dispatch) {
  const std::lock_guard lock(mutex_);
  auto node = running_.extract(number);
  if (!node) return;
  DispatchResult& result = node.mapped().result;
  result.has_run = true;
  if (dispatch.begin && dispatch.end.value >= dispatch.begin.value) {
    result.begin_ns = dispatch.begin.value;
    result.end_ns = dispatch.end.value;
  }
  if (const Profile* profile = node.mapped().profile.get()) {
    if (dispatch.timing != Timing::kSerialized) {
      result.measurement.failure =
          "the kernel could not be given the GPU alone within 5 s, as happens when kernels wait for each "
          "other";
    } else if (!profile->is_done()) {
      result.measurement.failure = "the GPU did not run the packets behind the kernel";
    }
  }
  ended_.insert(std::move(node));
}

void Watches::abandon(std::optional<uint32_t> queue) {
  flush();
  std::unique_lock lock(mutex_);
  for (auto next = running_.begin(); next != running_.end();) {
    const auto entry = next++;
    if (!queue || entry->second.queue == queue) ended_.insert(running_.extract(entry));
  }
  lock.unlock();
  flush();
}

void Watches::deliver_first(std::unique_lock<std::mutex>& lock) {
  auto node = ended_.extract(ended_.begin());
  Entry& entry = node.mapped();
  const std::pair key(entry.queue, node.key());
  const bool has_own_signal = entry.has_own_signal;
  busy_since_ns_ = clock_ns();
  lock.unlock();
  Outcome<Measurement>& measurement = entry.result.measurement;
  if (entry.result.has_run && entry.profile != nullptr && measurement.failure.empty()) {
    measurement.failure = failure_of([&] {
      measurement.value = static_cast<GpuMeter&>(*entry.watch.meter)
                              .take_back(entry.profile, entry.result.end_ns - entry.result.begin_ns);
    });
  }
  entry.watch.on_end(std::move(entry.result));
  node = {};
  lock.lock();
  awaited_.erase(key);
  if (has_own_signal) --own_signals_;
}

uint64_t Watches::deliver() {
  is_delivering = true;
  std::unique_lock lock(mutex_);
  ++rounds_begun_;
  busy_since_ns_ = clock_ns();
  if (!running_.empty()) {
    lock.unlock();
    inject::guarded([] { tracker().collect(); });
    lock.lock();
  }
  while (!ended_.empty()) deliver_first(lock);
  busy_since_ns_ = 0;
  ++rounds_ended_;
  round_ended_.notify_all();
  // A round looks at every open packet.
  return running_.empty() ? 60 * kSecond : kDeliveryPeriod + running_.size() * kMicrosecond;
}

bool Watches::is_stuck() const {
  return busy_since_ns_ != 0 && clock_ns() - busy_since_ns_ > kClientPatience;
}

bool Watches::is_holding_back() {
  has_given_up_ = has_given_up_ || is_stuck();
  return !has_given_up_;
}

uint64_t Watches::latest_awaited(uint32_t queue) {
  const std::lock_guard lock(mutex_);
  const auto after = awaited_.upper_bound({queue, UINT64_MAX});
  return after != awaited_.begin() && std::prev(after)->first == queue && is_holding_back()
             ? std::prev(after)->second
             : 0;
}

bool Watches::is_awaited(uint32_t queue, uint64_t up_to) {
  const std::lock_guard lock(mutex_);
  return awaited_.lower_bound({queue, 0}) != awaited_.upper_bound({queue, up_to}) && is_holding_back();
}

void Watches::follow_wait() {
  if (own_signals_ == 0) return;
  std::unique_lock lock(mutex_);
  if (!is_holding_back()) return;
  lock.unlock();
  flush();
  lock.lock();
  is_holding_back();
}

bool Watches::flush() {
  if (is_delivering) return false;
  const inject::SystemCallScope scope;
  std::unique_lock lock(mutex_);
  if (!thread_) return true;
  const uint64_t goal = rounds_begun_ + 1;
  thread_->wake();
  while (rounds_ended_ < goal && !is_stuck()) round_ended_.wait_for(lock, std::chrono::milliseconds(100));
  return true;
}

void hook_waits(Functions& functions) {
  functions.hsa_signal_wait_relaxed = wait_for_signal<&Functions::hsa_signal_wait_relaxed>;
  functions.hsa_signal_wait_scacquire = wait_for_signal<&Functions::hsa_signal_wait_scacquire>;
}

}  // namespace gputap::hsa
