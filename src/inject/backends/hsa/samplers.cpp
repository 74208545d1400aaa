#include "inject/backends/hsa/samplers.h"

#include <cstring>

#include "counters/expression.h"
#include "inject/backends/hsa/packets.h"
#include "inject/core/agent.h"
#include "inject/core/ticker.h"

namespace gputap::hsa {

class Sampler {
 public:
  Sampler(const Device& device, hsa_queue_t* queue, std::span<const counters::Wanted> wanted,
          uint64_t interval_ns)
      : node_(device.node), profile_(device.handle, wanted), queue_(queue) {
    if (!run(profile_.start()))
      throw counters::UsageError("the GPU does not run the packet that starts them");
    poll();
    ticker_.emplace([this, interval_ns] {
      if (clock_ns() - last_ns_ >= interval_ns) poll();
      return interval_ns - std::min(interval_ns / 2, clock_ns() - last_ns_);
    });
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    ticker_.reset();
    inject::guarded([&] { poll(); });
    run(profile_.stop());
  }

 private:
  // One packet is under way at a time. The ring fills only where earlier samplers' are stuck.
  bool run(const Packet& given) {
    if (!profile_.is_done() || runtime.hsa_queue_load_write_index_relaxed(queue_) -
                                       runtime.hsa_queue_load_read_index_relaxed(queue_) >=
                                   queue_->size)
      return false;
    submit_packet(queue_, profile_.watched(given));
    return profile_.wait(kSecond);
  }

  // The counters only ever rise, so a sample is the difference of two readings.
  void poll() {
    const uint64_t now = clock_ns();
    const uint64_t begin = std::exchange(last_ns_, now);
    const std::vector<counters::Reading> earlier =
        std::exchange(last_, run(profile_.read()) ? profile_.readings() : decltype(last_)());
    if (begin == 0) return;
    std::vector<counters::Reading> gained = last_;
    bool is_sound = !gained.empty() && gained.size() == earlier.size();
    for (size_t at = 0; is_sound && at < gained.size(); ++at)
      is_sound = (gained[at].value -= earlier[at].value) >= 0;
    if (!is_sound) return inject::report_loss(LossCause::kVendorDropped, 1);
    inject::write_readings(gained);
    if (inject::Writer out; out)
      out.write(wire::SampleEnd{{begin}, {now}, node_, Backend::kHsa}, wire::MessageHeader::kSystemTimes);
  }

  uint32_t node_;
  CounterProfile profile_;
  hsa_queue_t* queue_;
  std::vector<counters::Reading> last_;
  uint64_t last_ns_ = 0;
  std::optional<inject::Ticker> ticker_;
};

Samplers::Samplers() = default;
Samplers::~Samplers() = default;

Samplers& samplers() { return inject::per_process<Samplers>(); }

hsa_queue_t* Samplers::queue_on(const Device& device) {
  hsa_queue_t*& queue = queues_[device.node];
  if (queue == nullptr && runtime.hsa_queue_create(device.handle, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr,
                                                   UINT32_MAX, UINT32_MAX, &queue) != HSA_STATUS_SUCCESS)
    throw counters::UsageError("the HSA runtime has no queue left for them");
  return queue;
}

hsa_queue_t* Samplers::own_queue(const Device& device) {
  const std::lock_guard lock(mutex_);
  return queue_on(device);
}

void Samplers::enable_once(const Device& device, uint32_t queue, std::vector<Packet>& packets) {
  if (enabled_queues_.insert(queue).second)
    packets.push_back(enable_packets_.try_emplace(device.node, device.handle).first->second.packet);
}

void Samplers::enable(const Device& device, uint32_t queue, std::vector<Packet>& packets) {
  const std::lock_guard lock(mutex_);
  try {
    enable_once(device, queue, packets);
  } catch (const counters::UsageError& refusal) {
    inject::notice(std::string("a queue's waves are not counted: ") + refusal.what());
  }
}

bool Samplers::start(const Device& device, const std::shared_ptr<inject::Counting>& counting) {
  if (std::exchange(counting_, counting) != counting) samplers_.clear();
  const auto [entry, is_new] = samplers_.try_emplace(device.node);
  const std::vector<counters::Wanted>* wanted =
      is_new ? counting->wanted_on(Backend::kHsa, device.node) : nullptr;
  try {
    if (wanted != nullptr) {
      enable_packets_.try_emplace(device.node, device.handle);
      entry->second = std::make_unique<Sampler>(device, queue_on(device), *wanted,
                                                counting->request().sample_interval_ns);
    }
  } catch (const counters::UsageError& refusal) {
    counting->explain(std::string("counters are missing: ") + refusal.what());
  }
  return entry->second != nullptr;
}

void Samplers::prepare(const Device& device, uint32_t queue,
                       const std::shared_ptr<inject::Counting>& counting, std::vector<Packet>& packets) {
  const std::lock_guard lock(mutex_);
  if (start(device, counting)) enable_once(device, queue, packets);
}

void Samplers::settle() {
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  if (counting == nullptr || !counting->is_sampling()) return stop();
  const std::lock_guard lock(mutex_);
  for (uint32_t index = 0; const std::optional<Device> device = devices().by_index(index); ++index)
    start(*device, counting);
}

void Samplers::stop() {
  const std::lock_guard lock(mutex_);
  for (auto& [node, sampler] : samplers_) sampler = nullptr;
  enabled_queues_.clear();
}

void Samplers::close() {
  stop();
  const std::lock_guard lock(mutex_);
  samplers_.clear();
  enable_packets_.clear();
  for (const auto& [node, queue] : std::exchange(queues_, {})) {
    if (queue != nullptr) runtime.hsa_queue_destroy(queue);
  }
}

}  // namespace gputap::hsa
