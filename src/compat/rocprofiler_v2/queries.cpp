// The functions of v2/rocprofiler.h that give names.

#include <array>
#include <cstring>
#include <new>
#include <optional>

#include "compat/operations.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/ids.h"
#include "compat/rocprofiler_v2/runtime.h"
#include "compat/rocprofiler_v2/sessions.h"

using namespace gputap::rocprofiler_v2;

namespace {

const char* agent_info(rocprofiler_agent_info_kind_t kind, rocprofiler_agent_id_t id) {
  sessions().require_initialized();
  for (const gputap_agent_t& gpu : gpus()) {
    if (gpu.id != id.handle) continue;
    require(kind == ROCPROFILER_AGENT_NAME || kind == ROCPROFILER_AGENT_TYPE,
            "only an agent's name and type are known", ROCPROFILER_STATUS_ERROR_AGENT_INFORMATION_MISSING);
    return kind == ROCPROFILER_AGENT_NAME ? gpu.architecture : "GPU";
  }
  throw Failure{ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND, "no GPU has that id"};
}

void refuse_queue_info(rocprofiler_queue_id_t id) {
  sessions().require_initialized();
  require(ids().has_queue(id.handle), "no record had that queue", ROCPROFILER_STATUS_ERROR_QUEUE_NOT_FOUND);
  throw Failure{ROCPROFILER_STATUS_ERROR_QUEUE_INFORMATION_MISSING, "nothing is known of a queue but its id"};
}

const char* kernel_info(rocprofiler_kernel_info_kind_t kind, rocprofiler_kernel_id_t id) {
  sessions().require_initialized();
  const char* name = ids().kernel_name(id.handle);
  require(kind == ROCPROFILER_KERNEL_NAME, "only a kernel's name is known",
          ROCPROFILER_STATUS_ERROR_KERNEL_INFORMATION_MISSING);
  return name;
}

const char* counter_info(rocprofiler_session_id_t session, rocprofiler_counter_info_kind_t kind,
                         rocprofiler_counter_id_t id) {
  sessions().find(session);
  const char* name = ids().counter_name(id.handle);
  require(kind == ROCPROFILER_COUNTER_NAME, "only a counter's name is known",
          ROCPROFILER_STATUS_ERROR_COUNTER_INFORMATION_MISSING);
  return name;
}

// Null where the domain has no such operation.
const char* operation_name(uint32_t domain, uint32_t operation) {
  constexpr std::array kMarkers{"roctxMarkA", "roctxRangePushA", "roctxRangePop", "roctxRangeStartA",
                                "roctxRangeStop"};
  const auto from = [&](const auto& names) { return operation < names.size() ? names[operation] : nullptr; };
  switch (domain) {
    case ACTIVITY_DOMAIN_HIP_API:
      return agent().hsa->function_name(GPUTAP_API_HIP, operation);
    case ACTIVITY_DOMAIN_HSA_API:
      return agent().hsa->function_name(GPUTAP_API_HSA, operation);
    case ACTIVITY_DOMAIN_HIP_OPS:
      return gputap::compat::command_name(operation);
    case ACTIVITY_DOMAIN_HSA_OPS:
      return from(gputap::compat::kHsaOperations);
    case ACTIVITY_DOMAIN_ROCTX:
      return from(kMarkers);
    default:
      throw Failure{ROCPROFILER_STATUS_ERROR_INVALID_DOMAIN_ID,
                    "only the HIP, HSA and ROCTX domains have operations"};
  }
}

}  // namespace

const char* rocprofiler_error_str(rocprofiler_status_t status) {
  // By the negated status.
  constexpr std::array kTexts{"success",
                              "the call failed",
                              "already initialized",
                              "not initialized",
                              "the session lacks a buffer",
                              "no timestamp can be had",
                              "no such agent",
                              "that is not known of the agent",
                              "no such queue",
                              "that is not known of the queue",
                              "no such kernel",
                              "that is not known of the kernel",
                              "no such counter",
                              "that is not known of the counter",
                              "no such call data",
                              "that is not known of the call",
                              "wrong domain",
                              "no such session",
                              "the buffer is damaged",
                              "not a record",
                              "wrong replay mode",
                              "the session lacks a filter",
                              "wrong size",
                              "wrong flush interval",
                              "the data does not suit the filter",
                              "the filter's data is damaged",
                              "the label is damaged",
                              "no range is open",
                              "no pass has started",
                              "a session is active",
                              "the session is not active",
                              "no such filter",
                              "no such buffer",
                              "not for this kind of filter",
                              "invalid argument",
                              "no such operation",
                              "no such domain",
                              "not implemented",
                              "no external id has been pushed"};
  static_assert(kTexts.size() == 1 - ROCPROFILER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID);
  const size_t index = -static_cast<size_t>(status);
  return index < kTexts.size() ? kTexts[index] : "unknown status";
}

rocprofiler_status_t rocprofiler_query_agent_info_size(rocprofiler_agent_info_kind_t kind,
                                                       rocprofiler_agent_id_t agent, size_t* size) {
  return with_status(__func__, [&] { place_of(size) = std::strlen(agent_info(kind, agent)); });
}

rocprofiler_status_t rocprofiler_query_agent_info(rocprofiler_agent_info_kind_t kind,
                                                  rocprofiler_agent_id_t agent, const char** text) {
  return with_status(__func__, [&] { place_of(text) = agent_info(kind, agent); });
}

rocprofiler_status_t rocprofiler_query_queue_info_size(rocprofiler_queue_info_kind_t /*kind*/,
                                                       rocprofiler_queue_id_t queue, size_t* /*size*/) {
  return with_status(__func__, [&] { refuse_queue_info(queue); });
}

rocprofiler_status_t rocprofiler_query_queue_info(rocprofiler_queue_info_kind_t /*kind*/,
                                                  rocprofiler_queue_id_t queue, const char** /*text*/) {
  return with_status(__func__, [&] { refuse_queue_info(queue); });
}

rocprofiler_status_t rocprofiler_query_kernel_info_size(rocprofiler_kernel_info_kind_t kind,
                                                        rocprofiler_kernel_id_t kernel, size_t* size) {
  return with_status(__func__, [&] { place_of(size) = std::strlen(kernel_info(kind, kernel)); });
}

rocprofiler_status_t rocprofiler_query_kernel_info(rocprofiler_kernel_info_kind_t kind,
                                                   rocprofiler_kernel_id_t kernel, const char** text) {
  return with_status(__func__, [&] {
    const char* name = kernel_info(kind, kernel);
    const char*& copy = place_of(text);
    copy = strdup(name);
    if (copy == nullptr) throw std::bad_alloc();
  });
}

rocprofiler_status_t rocprofiler_query_counter_info_size(rocprofiler_session_id_t session,
                                                         rocprofiler_counter_info_kind_t kind,
                                                         rocprofiler_counter_id_t counter, size_t* size) {
  return with_status(__func__, [&] { place_of(size) = std::strlen(counter_info(session, kind, counter)); });
}

rocprofiler_status_t rocprofiler_query_counter_info(rocprofiler_session_id_t session,
                                                    rocprofiler_counter_info_kind_t kind,
                                                    rocprofiler_counter_id_t counter, const char** text) {
  return with_status(__func__, [&] { place_of(text) = counter_info(session, kind, counter); });
}

rocprofiler_status_t rocprofiler_query_tracer_operation_name(rocprofiler_tracer_activity_domain_t domain,
                                                             rocprofiler_tracer_operation_id_t operation,
                                                             const char** name) {
  return with_status(__func__, [&] {
    // TAU reads it after a failure too.
    place_of(name) = nullptr;
    *name = operation_name(domain, operation.id);
    require(*name != nullptr, "the domain has no such operation",
            ROCPROFILER_STATUS_ERROR_INVALID_OPERATION_ID);
  });
}

rocprofiler_status_t rocprofiler_tracer_operation_id(rocprofiler_tracer_activity_domain_t domain,
                                                     const char* name,
                                                     rocprofiler_tracer_operation_id_t* operation) {
  return with_status(__func__, [&] {
    require(name != nullptr, "the name is null");
    const uint32_t count =
        domain == ACTIVITY_DOMAIN_HIP_OPS ? gputap::compat::kFill + 1 : gputap::compat::kMaxFunctions;
    const std::optional<uint32_t> number = gputap::compat::number_named(
        name, count, [&](uint32_t each) { return operation_name(domain, each); });
    require(number.has_value(), "the domain has no operation of that name",
            ROCPROFILER_STATUS_ERROR_INVALID_OPERATION_ID);
    place_of(operation) = {*number};
  });
}
