#include "amdsim/queues.h"

#include <sys/prctl.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "amdsim/aql.h"
#include "amdsim/device.h"
#include "amdsim/device_file.h"
#include "amdsim/log.h"
#include "amdsim/ring.h"
#include "amdsim/sdma.h"

namespace amdsim {
namespace {

class Queue {
 public:
  Queue(const kfd_ioctl_create_queue_args& request, uint32_t id, uint32_t gpu)
      : ring_{.id = id,
              .gpu = gpu,
              .base = request.ring_base_address,
              .bytes = request.ring_size,
              .read_pointer = request.read_pointer_address,
              .write_pointer = request.write_pointer_address,
              .doorbell = doorbells_of(gpu) + request.queue_id},
        is_aql_(request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) {
    store_release(*ring_.doorbell, Ring::kSilentDoorbell);
    // Hardware takes none of the application's signals.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    thread_ = std::thread([this] { run(); });
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  uint32_t id() const { return ring_.id; }

  ~Queue() {
    ring_.is_stopping = true;
    thread_.join();
  }

 private:
  void run() const {
    prctl(PR_SET_NAME, is_aql_ ? "amdsim-aql" : "amdsim-sdma");
    // The default of 50 microseconds is as long as a whole kernel.
    prctl(PR_SET_TIMERSLACK, 1000ul);
    log_line("queue id=%u gpu=%u type=%s", ring_.id, ring_.gpu, is_aql_ ? "aql" : "sdma");
    try {
      if (is_aql_)
        process_aql(ring_);
      else
        process_sdma(ring_);
    } catch (const QueueStopped&) {
      // The only way in which a processor ends.
    }
  }

  Ring ring_;
  bool is_aql_;
  std::thread thread_;
};

struct QueueTable {
  std::mutex mutex;
  // By the driver's id, which is also the doorbell's slot.
  std::map<uint32_t, Queue> queues;
  uint32_t created = 0;
};

}  // namespace

int create_queue(kfd_ioctl_create_queue_args& request) {
  const uint32_t gpu = request.gpu_id - kFirstGpuId;
  const bool is_raw_pm4 = request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE;
  if (gpu >= settings().gpus || is_raw_pm4) return EINVAL;
  auto& table = immortal<QueueTable>();
  const std::lock_guard lock(table.mutex);
  request.queue_id = lowest_free_key(table.queues, 0);
  const uint64_t doorbell_position = request.queue_id * sizeof(uint64_t);
  if (doorbell_position >= kDoorbellBytes) return ENOMEM;
  request.doorbell_offset = gpu * kDoorbellStride + doorbell_position;
  table.queues.try_emplace(request.queue_id, request, table.created++, gpu);
  return 0;
}

int log_setting(uint32_t id, const char* kind, uint32_t value) {
  auto& table = immortal<QueueTable>();
  const std::lock_guard lock(table.mutex);
  const auto queue = table.queues.find(id);
  if (queue == table.queues.end()) return EINVAL;
  log_line("%s queue=%u value=%u", kind, queue->second.id(), value);
  return 0;
}

int destroy_queue(uint32_t id) {
  auto& table = immortal<QueueTable>();
  const std::lock_guard lock(table.mutex);
  return table.queues.erase(id) != 0 ? 0 : EINVAL;
}

}  // namespace amdsim
