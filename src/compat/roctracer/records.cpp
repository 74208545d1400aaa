#include "compat/roctracer/records.h"

#include <array>
#include <utility>

namespace gputap::roctracer {
namespace {

constexpr uint32_t kKernel = 0x11f0;
constexpr uint32_t kDeviceToHost = 0x11f3;
constexpr uint32_t kHostToDevice = 0x11f4;
constexpr uint32_t kDeviceToDevice = 0x11f5;
constexpr uint32_t kMarker = 0x11fe;
constexpr uint32_t kFill = 0x1207;

// Clients match on these spellings.
constexpr std::array<std::pair<uint32_t, const char*>, 11> kCommandNames{{
    {0, "InternalMarker"},
    {kKernel, "KernelExecution"},
    {0x11f1, "Task"},
    {kDeviceToHost, "CopyDeviceToHost"},
    {kHostToDevice, "CopyHostToDevice"},
    {kDeviceToDevice, "CopyDeviceToDevice"},
    {kMarker, "Marker"},
    {0x1201, "CopyDeviceToHost2D"},
    {0x1202, "CopyHostToDevice2D"},
    {0x1203, "CopyDeviceToDevice2D"},
    {kFill, "FillBuffer"},
}};

void describe_dispatch(const gputap_dispatch_t& dispatch, activity_record_t& record) {
  record.queue_id = dispatch.queue;
  record.op = HIP_OP_ID_DISPATCH;
  record.kind = kKernel;
  record.kernel_name = dispatch.symbol;
}

void describe_transfer(const gputap_transfer_t& transfer, activity_record_t& record) {
  record.queue_id = transfer.queue;
  record.op = HIP_OP_ID_COPY;
  record.bytes = transfer.bytes != GPUTAP_ABSENT64 ? transfer.bytes : 0;
  record.kind = transfer.header.kind == GPUTAP_KIND_FILL ? kFill : kDeviceToDevice;
  if (transfer.direction == GPUTAP_DIRECTION_HOST_TO_DEVICE) record.kind = kHostToDevice;
  // There is no kind for host to host, and HIP goes by the destination.
  if (transfer.direction == GPUTAP_DIRECTION_DEVICE_TO_HOST ||
      transfer.direction == GPUTAP_DIRECTION_HOST_TO_HOST)
    record.kind = kDeviceToHost;
}

activity_record_t timed_record(activity_domain_t domain, const gputap_record_t& header) {
  return {.domain = domain,
          .correlation_id = header.correlation,
          .begin_ns = header.begin_ns,
          .end_ns = header.end_ns};
}

}  // namespace

activity_record_t work_record(const gputap_record_t& work) {
  activity_record_t record = timed_record(ACTIVITY_DOMAIN_HIP_OPS, work);
  record.device_id = static_cast<int>(work.agent);
  if (work.kind == GPUTAP_KIND_DISPATCH) {
    describe_dispatch(reinterpret_cast<const gputap_dispatch_t&>(work), record);
  } else if (work.kind == GPUTAP_KIND_BARRIER) {
    record.queue_id = reinterpret_cast<const gputap_barrier_t&>(work).queue;
    record.op = HIP_OP_ID_BARRIER;
    record.kind = kMarker;
  } else {
    describe_transfer(reinterpret_cast<const gputap_transfer_t&>(work), record);
  }
  return record;
}

activity_record_t call_record(const gputap_call_t& call, uint32_t pid) {
  activity_record_t record = timed_record(domain_of(call), call.header);
  record.op = call.function;
  record.process_id = pid;
  record.thread_id = call.header.thread;
  return record;
}

activity_record_t external_id_record(const gputap_call_t& call) {
  activity_record_t record{.domain = ACTIVITY_DOMAIN_EXT_API,
                           .op = ACTIVITY_EXT_OP_EXTERN_ID,
                           .correlation_id = call.header.correlation};
  record.external_id = call.header.external_id;
  return record;
}

const char* command_name(uint32_t kind) {
  for (const auto& [command, name] : kCommandNames) {
    if (command == kind) return name;
  }
  return "Unknown command kind";
}

}  // namespace gputap::roctracer
