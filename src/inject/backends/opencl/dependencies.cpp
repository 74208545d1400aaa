#include "inject/backends/opencl/dependencies.h"

#include <algorithm>
#include <array>
#include <utility>

#include "inject/backends/opencl/runtime.h"
#include "inject/core/window.h"

namespace gputap::opencl {
namespace {

struct OpenClEvents {
  inject::EventRecords records;
};

inject::EventRecords& event_records() { return inject::per_process<OpenClEvents>().records; }

// Whether a hook sees each event of this type made. Any other may have the address of one that is gone.
bool is_followed(cl_command_type type) {
  constexpr std::array<std::pair<cl_command_type, cl_command_type>, 8> kRanges{{
      {CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_MARKER},
      {CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_COPY_BUFFER_RECT},
      {CL_COMMAND_BARRIER, CL_COMMAND_FILL_IMAGE},
      {CL_COMMAND_SVM_MEMCPY, CL_COMMAND_SVM_MIGRATE_MEM},
      {0x12a8, 0x12a8},  // A command buffer
      {0x4040, 0x4040},  // clEnqueueMigrateMemObjectEXT
      {0x40bb, 0x40be},  // Arm's shared virtual memory
      {0x4204, 0x4206},  // Intel's unified shared memory
  }};
  return std::ranges::any_of(kRanges,
                             [&](auto range) { return range.first <= type && type <= range.second; });
}

uint64_t command_of(cl_event event) {
  const auto type = query<cl_command_type>(target.clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
  uint64_t correlation = 0;
  if (type && is_followed(*type)) inject::guarded([&] { correlation = event_records().latest(event); });
  return correlation;
}

// A command that only orders others.
template <class Call>
cl_int order(cl_command_queue handle, WaitList waits, const cl_event* event, Call&& call) {
  const uint64_t correlation = claim_dependent_call();
  const cl_int status = call();
  if (status != CL_SUCCESS || correlation == 0) return status;
  const std::shared_ptr<Queue> queue = find_queue(handle);
  const inject::EndedCall end = ended(correlation);
  if (queue != nullptr) write_queue_waits(end, *queue, waits);
  if (event == nullptr) return status;
  // Out of order, one with a wait list completes with that alone.
  const bool is_record = queue != nullptr && (queue->is_in_order() || waits.count == 0);
  if (is_record)
    inject::write_dependency(end, EventRecord{.agent = queue->device().agent, .queue = queue->id()});
  note_event(*event, is_record ? correlation : 0);
  return status;
}

template <auto kEntry>
cl_int order_after_list(cl_command_queue queue, cl_uint count, const cl_event* list, cl_event* event) {
  return order(queue, {count, list}, event, [&] { return (target.*kEntry)(queue, count, list, event); });
}

}  // namespace

uint64_t claim_dependent_call() {
  return inject::are_dependencies_wanted() && !inject::is_paused() ? claim_correlation() : 0;
}

inject::EndedCall ended(uint64_t correlation) { return {inject::now(), correlation, Backend::kOpenCl}; }

void note_event(cl_event event, uint64_t correlation) {
  inject::guarded([&] { event_records().note(event, correlation); });
}

void write_queue_waits(const inject::EndedCall& call, const Queue& queue, WaitList waits) {
  for (cl_event event : waits.events()) {
    inject::write_dependency(
        call, StreamWait{.awaited = command_of(event), .agent = queue.device().agent, .queue = queue.id()});
  }
}

void write_host_waits(const inject::EndedCall& call, WaitList waits) {
  for (cl_event event : waits.events())
    inject::write_dependency(call, Synchronization{.awaited = command_of(event), .scope = WaitScope::kEvent});
}

void hook_markers(cl_icd_dispatch& table) {
  table.clEnqueueMarkerWithWaitList = order_after_list<&cl_icd_dispatch::clEnqueueMarkerWithWaitList>;
  table.clEnqueueBarrierWithWaitList = order_after_list<&cl_icd_dispatch::clEnqueueBarrierWithWaitList>;
  table.clEnqueueMarker = [](cl_command_queue queue, cl_event* event) {
    return order(queue, {}, event, [&] { return target.clEnqueueMarker(queue, event); });
  };
  table.clEnqueueWaitForEvents = [](cl_command_queue queue, cl_uint count, const cl_event* list) {
    return order(queue, {count, list}, nullptr,
                 [&] { return target.clEnqueueWaitForEvents(queue, count, list); });
  };
}

}  // namespace gputap::opencl
