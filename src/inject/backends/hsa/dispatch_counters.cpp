#include "inject/backends/hsa/dispatch_counters.h"

#include <algorithm>
#include <bit>

#include "counters/expression.h"
#include "inject/backends/hsa/counter_profile.h"
#include "inject/backends/hsa/trace_profile.h"
#include "inject/backends/hsa/watches.h"

namespace gputap::hsa {
namespace {

constexpr uint64_t kGatePatience = 5 * kSecond;
// The read and stop packets follow their dispatch at once.
constexpr uint64_t kStopPatience = kSecond;
constexpr size_t kMaxOpenCounters = 256;
constexpr uint64_t kTraceMemoryBytes = uint64_t{1} << 30;
constexpr size_t kMaxOpenTraces = 16;
constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

}  // namespace

DispatchCounters& dispatch_counters() { return inject::per_process<DispatchCounters>(); }

std::shared_ptr<Profile> DispatchCounters::profile_for(const Work& work) {
  const auto& dispatch = std::get<Dispatch>(work.record);
  const std::vector<counters::Wanted>* wanted = counting_->wanted_on(Backend::kHsa, dispatch.agent);
  const bool traces = max_open_traces_ != 0;
  if ((wanted == nullptr && !traces) || counting_->inspecting().patches != 0 ||
      failed_nodes_.contains(dispatch.agent) ||
      !counting_->takes(work.kernel != nullptr ? work.kernel->name : "", Backend::kHsa, dispatch.agent,
                        dispatch.id))
    return nullptr;
  if (traces && is_stalled_) {
    counting_->explain(
        "some kernels have no thread trace: too many earlier ones had not finished within 5 s");
    inject::report_loss(LossCause::kThreadTraceFull, 1);
    return nullptr;
  }
  if (auto& spare = spare_profiles_[dispatch.agent]; !spare.empty()) {
    std::shared_ptr<Profile> profile = std::move(spare.back());
    spare.pop_back();
    return profile;
  }
  try {
    if (traces) return std::make_shared<TraceProfile>(work.agent, counting_);
    return std::make_shared<CounterProfile>(work.agent, *wanted);
  } catch (const counters::UsageError& refusal) {
    failed_nodes_.insert(dispatch.agent);
    counting_->explain(std::string(traces ? "thread traces" : "counters") +
                       " are missing: " + refusal.what());
    return nullptr;
  }
}

uint64_t DispatchCounters::obstacle_to(uint32_t queue, uint64_t id, bool is_counted) {
  const uint32_t node = lines_[queue].node;
  for (const auto& [other, line] : lines_) {
    if (other == queue || line.node != node) continue;
    const auto open = std::partition_point(line.counted.begin(), line.counted.end(),
                                           [](const Counted& each) { return each.profile->is_done(); });
    if (open != line.counted.end() && open->id < id) return open->id;
  }
  return is_counted ? tracker().open_dispatch_before(id, node, queue) : 0;
}

bool DispatchCounters::add_gate(Line& line, Gate gate, std::vector<Packet>& packets) {
  if (gatekeeper_ == nullptr) gatekeeper_ = std::make_unique<inject::Ticker>([this] { return open_gates(); });
  if (!opened_.empty() && runtime.hsa_signal_load_scacquire(opened_.front()) < 0) {
    gate.signal = opened_.front();
    opened_.pop_front();
    runtime.hsa_signal_silent_store_screlease(gate.signal, 1);
  } else if (runtime.hsa_amd_signal_create(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &gate.signal) !=
             HSA_STATUS_SUCCESS) {
    return false;
  }
  line.shut.push_back(gate);
  packets.push_back(std::bit_cast<Packet>(hsa_barrier_and_packet_t{
      .header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal{gate.signal}, .completion_signal = gate.signal}));
  gatekeeper_->wake();
  return true;
}

void DispatchCounters::wrap(const Work& work, Packet packet,
                            const std::shared_ptr<inject::Counting>& counting,
                            const std::shared_ptr<Profile>& lent, std::vector<Packet>& packets) {
  if (counting != counting_) {
    counting_ = counting;
    spare_profiles_.clear();
    failed_nodes_.clear();
    const counters::Inspecting& inspecting = counting->inspecting();
    max_open_traces_ = inspecting.level != 0 ? std::clamp<size_t>(kTraceMemoryBytes / inspecting.buffer_bytes,
                                                                  1, kMaxOpenTraces)
                                             : 0;
  }
  // HIP's own kernels are never chosen, but must not run beside one that is.
  if (const auto* blit = std::get_if<Piece>(&work.record)) {
    lines_[blit->queue].node = blit->agent;
    if (obstacle_to(blit->queue, blit->turn, false) != 0)
      add_gate(lines_[blit->queue], {blit->turn, false}, packets);
    return packets.push_back(packet);
  }
  const auto& dispatch = std::get<Dispatch>(work.record);
  Line& line = lines_[dispatch.queue];
  line.node = dispatch.agent;
  const std::shared_ptr<Profile> profile = lent != nullptr ? lent : profile_for(work);
  const bool is_alone = obstacle_to(dispatch.queue, dispatch.id, profile != nullptr) == 0 ||
                        add_gate(line, {dispatch.id, profile != nullptr}, packets);
  if (profile == nullptr) return packets.push_back(packet);
  packet.header |= kBarrierBit;
  profile->surround(packet, packets);
  line.counted.push_back({dispatch.id, profile, counting, !is_alone, lent != nullptr});
  ++open_count_;
}

void DispatchCounters::await_watches(uint32_t queue, uint64_t up_to, std::vector<Packet>& packets) {
  add_gate(lines_[queue], {.watch = up_to}, packets);
}

bool DispatchCounters::may_open(uint32_t queue, Gate& gate) {
  if (gate.watch != 0) return !watches().is_awaited(queue, gate.watch);
  const uint64_t obstacle = obstacle_to(queue, gate.id, gate.is_counted);
  if (obstacle == 0) return true;
  if (std::exchange(gate.obstacle, obstacle) != obstacle) gate.since_ns = clock_ns();
  if (obstacle != stuck_id_ && clock_ns() - gate.since_ns < kGatePatience) return false;
  stuck_id_ = obstacle;
  for (auto& [other, line] : lines_) {
    for (Counted& each : line.counted)
      each.is_disturbed = each.is_disturbed ||
                          (line.node == lines_[queue].node && each.id <= gate.id && !each.profile->is_done());
  }
  return true;
}

uint64_t DispatchCounters::open_gates() {
  const std::lock_guard lock(mutex_);
  uint64_t pause_ns = 60 * kSecond;
  for (auto& [queue, line] : lines_) {
    for (; !line.shut.empty() && may_open(queue, line.shut.front()); line.shut.pop_front()) {
      runtime.hsa_signal_store_screlease(line.shut.front().signal, 0);
      opened_.push_back(line.shut.front().signal);
    }
    if (!line.shut.empty()) pause_ns = 50 * kMicrosecond;
  }
  return pause_ns;
}

bool DispatchCounters::write_results(const Dispatch& dispatch, const Kernel* kernel) {
  if (open_count_ == 0) return false;
  std::unique_lock lock(mutex_);
  const auto find = [&] {
    std::deque<Counted>& counted = lines_[dispatch.queue].counted;
    return std::partition_point(counted.begin(), counted.end(),
                                [&](const Counted& each) { return each.id < dispatch.id; });
  };
  if (!lines_.contains(dispatch.queue) || find() == lines_[dispatch.queue].counted.end() ||
      find()->id != dispatch.id)
    return false;
  const std::shared_ptr<Profile> profile = find()->profile;
  lock.unlock();
  const bool is_done = profile->wait(kStopPatience);
  lock.lock();
  const Counted counted = *find();
  lines_[dispatch.queue].counted.erase(find());
  lock.unlock();
  if (counted.is_lent) {
    // Its client is told of a failure.
  } else if (counted.is_disturbed) {
    counted.counting->explain(
        std::string("some kernels have no ") +
        (counted.counting->inspecting().is_on() ? "thread trace" : "counters") +
        ": they could not be given the GPU alone within 5 s, as happens when kernels wait for each other");
  } else if (is_done) {
    try {
      profile->write_results(dispatch, kernel);
    } catch (const std::exception&) {
      inject::report_loss(LossCause::kVendorDropped, 1);
    }
  } else {
    inject::report_loss(LossCause::kVendorDropped, 1);
  }
  lock.lock();
  --open_count_;
  is_stalled_ = false;
  if (is_done && !counted.is_lent && counted.counting == counting_)
    spare_profiles_[dispatch.agent].push_back(profile);
  return !counted.is_disturbed;
}

void DispatchCounters::catch_up() {
  if (open_count_ > kMaxOpenCounters) tracker().collect();
  const uint64_t deadline = clock_ns() + kGatePatience;
  while (max_open_traces_ != 0 && open_count_ > max_open_traces_ && !is_stalled_) {
    tracker().collect();
    if (open_count_ <= max_open_traces_) return;
    if (clock_ns() > deadline) is_stalled_ = true;
    sleep_ns(100 * kMicrosecond);
  }
}

void DispatchCounters::settle() {
  const std::lock_guard lock(mutex_);
  if (counting_ == inject::counting()) return;
  counting_ = nullptr;
  spare_profiles_.clear();
}

void DispatchCounters::destroy_spare_profiles() {
  const std::lock_guard lock(mutex_);
  spare_profiles_.clear();
}

void DispatchCounters::finish_queue(uint32_t queue) {
  std::unique_lock lock(mutex_);
  const auto line = lines_.find(queue);
  if (line == lines_.end() || line->second.counted.empty()) return;
  const std::shared_ptr<Profile> last = line->second.counted.back().profile;
  lock.unlock();
  if (last->wait(kStopPatience)) return;
  // They will never finish now, and must hold up no other queue.
  lock.lock();
  line->second.node = UINT32_MAX;
}

void DispatchCounters::close() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<inject::Ticker> gatekeeper = std::move(gatekeeper_);
  lock.unlock();
  gatekeeper = nullptr;
  lock.lock();
  for (auto& [queue, line] : lines_) {
    for (const Gate& gate : line.shut) runtime.hsa_signal_store_screlease(gate.signal, 0);
  }
  for (const hsa_signal_t signal : opened_) {
    if (runtime.hsa_signal_load_scacquire(signal) < 0) runtime.hsa_signal_destroy(signal);
  }
  opened_.clear();
  lines_.clear();
  spare_profiles_.clear();
  open_count_ = 0;
  is_stalled_ = false;
}

}  // namespace gputap::hsa
