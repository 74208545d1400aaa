#include "inject/backends/hsa/queues.h"

#include <span>

#include "inject/backends/hsa/dispatch_counters.h"
#include "inject/backends/hsa/faults.h"
#include "inject/backends/hsa/hip.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "inject/backends/hsa/packets.h"
#include "inject/backends/hsa/queue_table.h"
#include "inject/backends/hsa/watches.h"
#include "inject/core/libraries.h"

namespace gputap::hsa {
namespace {

// False where the queue is not one that can be intercepted.
bool try_intercept(hsa_agent_t agent, hsa_queue_t* handle) {
  bool is_done = false;
  inject::guarded([&] {
    Queue& queue = queues().add(handle, devices().by_handle(agent).value_or(Device{agent}));
    is_done = runtime.hsa_amd_queue_intercept_register(handle, on_packets, &queue) == HSA_STATUS_SUCCESS;
    if (is_done) {
      runtime.hsa_amd_profiling_set_profiler_enabled(handle, 1);
    } else {
      tracker().remove_lane(queues().remove(handle)->lane);
    }
  });
  if (QueueClient* client = queue_client; client != nullptr && is_done) client->on_queue_created(handle);
  return is_done;
}

// Whether a tool that was loaded before gputap has put itself in that function's place.
template <class Function>
bool is_hooked_beneath(Function* function) {
  bool is_other = false;
  inject::guarded([&] {
    is_other =
        inject::library_path_of(reinterpret_cast<const void*>(function)) !=
        inject::library_path_of(reinterpret_cast<const void*>(loader.hsa_ven_amd_loader_query_host_address));
  });
  return is_other;
}

// For a queue that a tool beneath has seen made. False where it is a plain one that gputap may replace.
bool leave_to_tool_beneath(hsa_agent_t agent, hsa_queue_t* handle) {
  if (try_intercept(agent, handle)) {
    inject::guarded([] {
      inject::notice(
          "another tool intercepts the queues beneath gputap, so kernels' times are what it passes on");
    });
    return true;
  }
  if (!is_hooked_beneath(runtime.hsa_queue_add_write_index_relaxed)) return false;
  // rocprofiler-sdk can keep the write index to itself until the doorbell rings. It does not recognise an
  // intercepted queue's doorbell, so nothing on such a queue would ever run.
  mode = Mode::kHipActivity;
  inject::guarded([] {
    inject::report_gap(
        "another tool holds the queues' write indices, so only HIP's work is recorded, without kernels' "
        "shapes "
        "and counters. For rocprofiler-sdk, set ROCPROFILER_QUEUE_INTERPOSITION=0");
    hip_follow_demand();
  });
  return true;
}

void report_plain_queue() {
  inject::guarded([] {
    inject::report_gap("the runtime would not let gputap intercept a queue, so its kernels are missing");
  });
}

// Also what a tool above gputap calls.
hsa_status_t create_intercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                ErrorCallback callback, void* data, uint32_t scratch, uint32_t lds,
                                hsa_queue_t** queue) {
  listen_for_exceptions(callback, data);
  const hsa_status_t status =
      runtime.hsa_amd_queue_intercept_create(agent, size, type, callback, data, scratch, lds, queue);
  if (status == HSA_STATUS_SUCCESS && decide_to_intercept() && !try_intercept(agent, *queue))
    report_plain_queue();
  return status;
}

// The runtime checks the descriptors and makes its own queues first, so that every error stays as it was.
hsa_status_t create_described(hsa_agent_t agent, QueueDescriptor* descriptors, uint32_t count) {
  if (descriptors == nullptr || !decide_to_intercept() || is_called_by_opencl())
    return runtime.hsa_amd_queue_create(agent, descriptors, count);
  const bool is_known = descriptors->version == QueueDescriptor::kVersion;
  // The runtime leaves the output as it is where it refuses the call as a whole.
  for (QueueDescriptor& descriptor : std::span(descriptors, is_known ? count : 0)) descriptor.queue = nullptr;
  const hsa_status_t status = runtime.hsa_amd_queue_create(agent, descriptors, count);
  if (!is_known && status == HSA_STATUS_SUCCESS) report_plain_queue();
  for (QueueDescriptor& descriptor : std::span(descriptors, is_known ? count : 0)) {
    if (descriptor.queue == nullptr) continue;
    if (descriptor.engine != QueueDescriptor::kComputeEngine) {
      inject::guarded([] {
        inject::report_gap(
            "the program drives a copy engine through a queue of its own, whose work is missing");
      });
    } else if (is_intercepting() && !(is_hooked_beneath(runtime.hsa_queue_create) &&
                                      leave_to_tool_beneath(agent, descriptor.queue))) {
      if (hsa_queue_t* substitute = create_substitute(agent, descriptor))
        runtime.hsa_queue_destroy(std::exchange(descriptor.queue, substitute));
    }
  }
  return status;
}

// The runtime shares one cooperative queue for each GPU, and counts its users. Destroying a wrapper would
// free the queue itself, and keeping the wrapper's use makes ROCm 7 crash as it shuts down. So the wrapper is
// left, and its use is given back through a plain handle.
hsa_status_t release_cooperative(const Queue& queue) {
  hsa_queue_t* shared = nullptr;
  if (!is_hooked_beneath(runtime.hsa_queue_create) &&
      runtime.hsa_queue_create(queue.device.handle, queue.handle->size, HSA_QUEUE_TYPE_COOPERATIVE, nullptr,
                               nullptr, UINT32_MAX, UINT32_MAX, &shared) == HSA_STATUS_SUCCESS) {
    runtime.hsa_queue_destroy(shared);
    runtime.hsa_queue_destroy(shared);
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t destroy_queue(hsa_queue_t* handle) {
  std::unique_ptr<Queue> queue;
  inject::guarded([&] {
    if (QueueClient* client = queue_client; client != nullptr && queues().contains(handle)) {
      watches().flush();
      client->on_queue_ending(handle);
    }
    queue = queues().remove(handle);
  });
  if (queue == nullptr) return runtime.hsa_queue_destroy(handle);
  inject::guarded([&] { dispatch_counters().finish_queue(queue->id); });
  const hsa_status_t status = handle->type == HSA_QUEUE_TYPE_COOPERATIVE ? release_cooperative(*queue)
                                                                         : runtime.hsa_queue_destroy(handle);
  inject::guarded([&] {
    tracker().remove_lane(queue->lane);
    watches().abandon(queue->id);
  });
  return status;
}

hsa_status_t get_queue_info(hsa_queue_t* queue, uint32_t attribute, void* value) {
  constexpr uint32_t kDoorbellId = 1;
  constexpr uint32_t kUseCount = 2;
  // With this flag, HIP asks for the hardware's doorbell and rings that, which would leave its packets in the
  // intercepted ring for ever. Where it gets none, it rings the queue's signal.
  if (attribute == kDoorbellId && is_hip_flag_set("DEBUG_CLR_DIRECT_DOORBELL", false) &&
      queues().contains(queue))
    return HSA_STATUS_ERROR_INVALID_QUEUE;
  hsa_queue_t* counted = attribute == kUseCount ? counted_queue_behind(queue) : nullptr;
  return runtime.hsa_amd_queue_get_info(counted != nullptr ? counted : queue, attribute, value);
}

}  // namespace

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, ErrorCallback callback,
                          void* data, uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  const auto create_plain = [&] {
    return runtime.hsa_queue_create(agent, size, type, callback, data, scratch, lds, queue);
  };
  if (!decide_to_intercept() || is_called_by_opencl()) return create_plain();
  if (is_hooked_beneath(runtime.hsa_queue_create)) {
    const hsa_status_t status = create_plain();
    if (status != HSA_STATUS_SUCCESS || leave_to_tool_beneath(agent, *queue)) return status;
    runtime.hsa_queue_destroy(*queue);
  }
  if (create_intercepted(agent, size, type, callback, data, scratch, lds, queue) == HSA_STATUS_SUCCESS)
    return HSA_STATUS_SUCCESS;
  const hsa_status_t status = create_plain();
  if (status == HSA_STATUS_SUCCESS) report_plain_queue();
  return status;
}

hsa_queue_t* create_substitute(hsa_agent_t agent, const QueueDescriptor& descriptor) {
  hsa_queue_t* queue = nullptr;
  if (create_intercepted(agent, descriptor.ring_bytes / sizeof(Packet), descriptor.type, descriptor.callback,
                         descriptor.callback_data, descriptor.scratch_bytes, UINT32_MAX,
                         &queue) != HSA_STATUS_SUCCESS) {
    report_plain_queue();
    return nullptr;
  }
  const auto priority = static_cast<hsa_amd_queue_priority_t>(descriptor.priority);
  if (priority != HSA_AMD_QUEUE_PRIORITY_NORMAL) runtime.hsa_amd_queue_set_priority(queue, priority);
  if (descriptor.cu_mask_bits != 0)
    runtime.hsa_amd_queue_cu_set_mask(queue, descriptor.cu_mask_bits, descriptor.cu_mask);
  return queue;
}

void forget_queues() {
  forget_counted_queues();
  queues().clear();
}

void hook_queues(Functions& functions) {
  functions.hsa_queue_create = create_queue;
  functions.hsa_amd_queue_create = create_described;
  functions.hsa_amd_queue_intercept_create = create_intercepted;
  functions.hsa_queue_destroy = destroy_queue;
  functions.hsa_amd_queue_get_info = get_queue_info;
  functions.hsa_amd_profiling_set_profiler_enabled = [](hsa_queue_t* queue, int enable) {
    return runtime.hsa_amd_profiling_set_profiler_enabled(queue, queues().contains(queue) ? 1 : enable);
  };
}

}  // namespace gputap::hsa
