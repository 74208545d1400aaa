// Creating queues with profiling switched on, hiding that from the application, and waiting.

#include <algorithm>
#include <cstring>
#include <span>

#include "inject/backends/opencl/dependencies.h"
#include "inject/backends/opencl/extensions.h"
#include "inject/backends/opencl/queue.h"
#include "inject/core/agent.h"

namespace gputap::opencl {
namespace {

constexpr cl_command_queue_properties kProfiling = CL_QUEUE_PROFILING_ENABLE;

void follow(cl_command_queue queue, cl_device_id device, cl_command_queue_properties flags,
            std::span<const cl_queue_properties> list) {
  if (queue == nullptr) return;
  inject::guarded([&] {
    std::optional<AskedProperties> asked;
    if ((flags & kProfiling) == 0) asked = AskedProperties{{list.begin(), list.end()}};
    register_queue(queue, device, (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, std::move(asked));
  });
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                              cl_int* status) {
  cl_command_queue queue = target.clCreateCommandQueue(context, device, flags | kProfiling, status);
  follow(queue, device, flags, {});
  return queue;
}

cl_command_queue create_queue_with_properties(decltype(&clCreateCommandQueueWithProperties) next,
                                              cl_context context, cl_device_id device,
                                              const cl_queue_properties* list, cl_int* status) {
  // Pairs of name and value, then 0.
  std::array<cl_queue_properties, 64> changed{};
  size_t size = 0;
  std::optional<size_t> flags_at;
  for (; list != nullptr && list[size] != 0 && size + 5 <= changed.size(); size += 2) {
    std::copy_n(list + size, 2, changed.begin() + size);
    if (list[size] == CL_QUEUE_PROPERTIES) flags_at = size + 1;
  }
  const cl_command_queue_properties flags = flags_at ? list[*flags_at] : 0;
  // The host never enqueues to a queue on the device.
  if ((flags & CL_QUEUE_ON_DEVICE) != 0 || (list != nullptr && list[size] != 0)) {
    return next(context, device, list, status);
  }
  if (!flags_at) changed[size] = CL_QUEUE_PROPERTIES;
  changed[flags_at.value_or(size + 1)] = flags | kProfiling;
  cl_command_queue queue = next(context, device, changed.data(), status);
  follow(queue, device, flags, {list, list != nullptr ? size + 1 : 0});
  return queue;
}

cl_int retain(cl_command_queue queue) {
  inject::guarded([&] { retain_queue(queue); });
  return target.clRetainCommandQueue(queue);
}

cl_int release(cl_command_queue queue) {
  // First, because the runtime may hand the same address to another thread at once.
  inject::guarded([&] { release_queue(queue); });
  return target.clReleaseCommandQueue(queue);
}

std::shared_ptr<Queue> queue_of(cl_event event) {
  return find_queue(
      query<cl_command_queue>(target.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE).value_or(nullptr));
}

cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t capacity, void* value,
                      size_t* size) {
  const std::shared_ptr<Queue> queue = find_queue(handle);
  const bool is_forced = queue != nullptr && queue->asked();
  if (is_forced && name == CL_QUEUE_PROPERTIES_ARRAY) {
    if (const cl_int status = target.clGetCommandQueueInfo(handle, name, 0, nullptr, nullptr)) return status;
    const auto asked = std::as_bytes(std::span(queue->asked()->list));
    if (value != nullptr && capacity < asked.size()) return CL_INVALID_VALUE;
    if (value != nullptr) std::copy(asked.begin(), asked.end(), static_cast<std::byte*>(value));
    if (size != nullptr) *size = asked.size();
    return CL_SUCCESS;
  }
  const cl_int status = target.clGetCommandQueueInfo(handle, name, capacity, value, size);
  if (is_forced && name == CL_QUEUE_PROPERTIES && status == CL_SUCCESS && value != nullptr) {
    *static_cast<cl_command_queue_properties*>(value) &= ~kProfiling;
  }
  return status;
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t capacity, void* value,
                          size_t* size) {
  if (const auto queue = queue_of(event); queue != nullptr && queue->asked())
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  return target.clGetEventProfilingInfo(event, name, capacity, value, size);
}

// Harvesting after each wait means that a crash right afterwards loses nothing.

cl_int finish(cl_command_queue handle) {
  const uint64_t correlation = claim_dependent_call();
  const cl_int status = target.clFinish(handle);
  const std::shared_ptr<Queue> queue = find_queue(handle);
  if (queue == nullptr) return status;
  queue->harvest();
  if (status == CL_SUCCESS && correlation != 0) {
    inject::write_dependency(
        ended(correlation),
        Synchronization{.agent = queue->device().agent, .queue = queue->id(), .scope = WaitScope::kQueue});
  }
  return status;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  const uint64_t correlation = claim_dependent_call();
  const cl_int status = target.clWaitForEvents(count, events);
  if (status != CL_SUCCESS) return status;
  for (cl_event event : std::span(events, count)) {
    if (const auto queue = queue_of(event)) queue->harvest();
  }
  if (correlation != 0) write_host_waits(ended(correlation), {count, events});
  return status;
}

}  // namespace

std::span<const Extension> queue_extensions() {
  static constexpr std::array kAll{
      extension<create_queue_with_properties>("clCreateCommandQueueWithPropertiesKHR")};
  return kAll;
}

void hook_queues(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = [](auto... arguments) {
    return create_queue_with_properties(target.clCreateCommandQueueWithProperties, arguments...);
  };
  table.clRetainCommandQueue = retain;
  table.clReleaseCommandQueue = release;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
}

}  // namespace gputap::opencl
