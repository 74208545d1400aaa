// A counted queue is a handle to a hardware queue that the runtime shares out, and cannot be intercepted. The
// application gets an intercepted queue in its place, and the counted one is held only for its use count.

#include <mutex>
#include <vector>

#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "inject/backends/hsa/profile.h"
#include "inject/backends/hsa/queues.h"
#include "inject/core/host.h"

namespace gputap::hsa {
namespace {

struct CountedQueues {
  struct Entry {
    hsa_agent_t agent;
    // `queue` is the substitute. Releasing a counted queue does not end its work, so it is kept for the next
    // who asks for the same.
    QueueDescriptor descriptor;
    // Null once it is released.
    hsa_queue_t* counted;
  };

  Entry* find(const auto& predicate) {
    const auto found = std::find_if(entries.begin(), entries.end(), predicate);
    return found != entries.end() ? &*found : nullptr;
  }
  Entry* find_queue(const hsa_queue_t* queue) {
    return find([&](const Entry& entry) { return entry.descriptor.queue == queue; });
  }

  std::mutex mutex;
  std::vector<Entry> entries;
};

CountedQueues& counted_queues() { return inject::per_process<CountedQueues>(); }

hsa_queue_t* substitute_for(hsa_queue_t* counted, hsa_agent_t agent, QueueDescriptor wanted) {
  CountedQueues& all = counted_queues();
  const std::lock_guard lock(all.mutex);
  CountedQueues::Entry* spare = all.find([&](const CountedQueues::Entry& entry) {
    return entry.counted == nullptr && entry.agent.handle == agent.handle &&
           entry.descriptor.priority == wanted.priority;
  });
  if (spare == nullptr) {
    wanted.queue = create_substitute(agent, wanted);
    if (wanted.queue == nullptr) return counted;
    spare = &all.entries.emplace_back(CountedQueues::Entry{agent, wanted, nullptr});
  }
  spare->counted = counted;
  return spare->descriptor.queue;
}

hsa_status_t acquire_counted(hsa_agent_t agent, hsa_queue_type32_t type, uint32_t priority,
                             ErrorCallback callback, void* data, uint64_t flags, hsa_queue_t** queue) {
  const hsa_status_t status =
      runtime.hsa_amd_counted_queue_acquire(agent, type, priority, callback, data, flags, queue);
  if (status != HSA_STATUS_SUCCESS || !decide_to_intercept() || is_called_by_opencl()) return status;
  inject::guarded([&] {
    *queue = substitute_for(*queue, agent,
                            {.ring_bytes = static_cast<uint32_t>((*queue)->size * sizeof(Packet)),
                             .priority = priority,
                             .callback = callback,
                             .callback_data = data,
                             .type = type});
  });
  return status;
}

hsa_status_t release_counted(hsa_queue_t* queue) {
  inject::guarded([&] {
    const std::lock_guard lock(counted_queues().mutex);
    CountedQueues::Entry* entry = counted_queues().find_queue(queue);
    if (entry != nullptr && entry->counted != nullptr) queue = std::exchange(entry->counted, nullptr);
  });
  return runtime.hsa_amd_counted_queue_release(queue);
}

}  // namespace

hsa_queue_t* counted_queue_behind(const hsa_queue_t* queue) {
  const std::lock_guard lock(counted_queues().mutex);
  const CountedQueues::Entry* entry = counted_queues().find_queue(queue);
  return entry != nullptr ? entry->counted : nullptr;
}

void forget_counted_queues() {
  const std::lock_guard lock(counted_queues().mutex);
  counted_queues().entries.clear();
}

void hook_counted_queues(Functions& functions) {
  functions.hsa_amd_counted_queue_acquire = acquire_counted;
  functions.hsa_amd_counted_queue_release = release_counted;
}

}  // namespace gputap::hsa
