#include "compat/roctracer/records.h"

#include "compat/operations.h"

namespace gputap::roctracer {
namespace {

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
  record.queue_id = compat::queue_of(work);
  record.kind = compat::command_of(work);
  if (work.kind == GPUTAP_KIND_DISPATCH) {
    record.op = HIP_OP_ID_DISPATCH;
    record.kernel_name = reinterpret_cast<const gputap_dispatch_t&>(work).symbol;
  } else if (work.kind == GPUTAP_KIND_BARRIER) {
    record.op = HIP_OP_ID_BARRIER;
  } else {
    const uint64_t bytes = reinterpret_cast<const gputap_transfer_t&>(work).bytes;
    record.op = HIP_OP_ID_COPY;
    record.bytes = bytes != GPUTAP_ABSENT64 ? bytes : 0;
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

}  // namespace gputap::roctracer
