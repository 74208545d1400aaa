// Counters of whole GPUs over time: started, read again and again, and stopped, on a queue of gputap's own.
// Any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "inject/backends/hsa/counter_profile.h"
#include "inject/backends/hsa/devices.h"
#include "inject/core/counting.h"

namespace gputap::hsa {

class Sampler;

class Samplers {
 public:
  Samplers();
  Samplers(const Samplers&) = delete;
  Samplers& operator=(const Samplers&) = delete;
  ~Samplers();

  // Starts sampling the device, and appends what its queue must run before a dispatch.
  void prepare(const Device& device, uint32_t queue, const std::shared_ptr<inject::Counting>& counting,
               std::vector<Packet>& packets);
  // Only the latter, for a device that a meter may count as a whole.
  void enable(const Device& device, uint32_t queue, std::vector<Packet>& packets);
  // Throws counters::UsageError.
  hsa_queue_t* own_queue(const Device& device);
  // Starts or stops as inject::counting() says, on every GPU.
  void settle();
  void stop();
  // Before the runtime shuts down.
  void close();

 private:
  // These need `mutex_`.
  hsa_queue_t* queue_on(const Device& device);
  void enable_once(const Device& device, uint32_t queue, std::vector<Packet>& packets);
  bool start(const Device& device, const std::shared_ptr<inject::Counting>& counting);

  std::mutex mutex_;
  std::shared_ptr<inject::Counting> counting_;
  // By node. Null where it could not start, or has been stopped.
  std::map<uint32_t, std::unique_ptr<Sampler>> samplers_;
  // They are kept, since a queue may run one late.
  std::map<uint32_t, EnablePacket> enable_packets_;
  // So are these, since making one interrupts every program on that GPU.
  std::map<uint32_t, hsa_queue_t*> queues_;
  std::set<uint32_t> enabled_queues_;
};

Samplers& samplers();

}  // namespace gputap::hsa
