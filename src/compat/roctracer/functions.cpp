// The functions of roctracer.h.

#include <optional>

#include "base/system.h"
#include "compat/operations.h"
#include "compat/roctracer/tracer.h"
#include "schema/agent_api.h"
#include "schema/roctx_hooks.h"
#include "schema/wire.h"

using namespace gputap::compat;
using namespace gputap::roctracer;

namespace {

thread_local const char* last_message = "";

template <class Work>
roctracer_status_t with_status(Work&& work) noexcept {
  try {
    work();
    return ROCTRACER_STATUS_SUCCESS;
  } catch (const Failure& failure) {
    last_message = failure.message;
    return failure.status;
  } catch (const std::exception&) {
    last_message = "there is no memory or thread left for it";
    return ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION;
  }
}

void require(bool condition, const char* message,
             roctracer_status_t status = ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw Failure{status, message};
}

uint32_t single(uint32_t operation) {
  require(operation != kAllOperations, "the domain has no such operation");
  return operation;
}

Callback callback_of(activity_rtapi_callback_t function, void* argument) {
  require(function != nullptr, "the callback is null");
  return {function, argument};
}

void set_stopped(bool stopped) {
  with_status([&] { tracer().set_stopped(stopped); });
  if (!gputap::environment_value(gputap::wire::kFollowRoctracerVariable).empty())
    gputap_roctx_hooks_v1.pause(0, stopped);
}

bool has_functions(uint32_t domain) {
  return domain == ACTIVITY_DOMAIN_HIP_API || domain == ACTIVITY_DOMAIN_HSA_API;
}

const char* function_name(uint32_t domain, uint32_t function) {
  return gputap_agent_api_v1.hsa->function_name(
      domain == ACTIVITY_DOMAIN_HIP_API ? GPUTAP_API_HIP : GPUTAP_API_HSA, function);
}

}  // namespace

uint32_t roctracer_version_major() { return ROCTRACER_VERSION_MAJOR; }

uint32_t roctracer_version_minor() { return ROCTRACER_VERSION_MINOR; }

const char* roctracer_error_string() { return last_message; }

roctracer_status_t roctracer_set_properties(roctracer_domain_t domain, void* properties) {
  return with_status([&] {
    require(domain <= ACTIVITY_DOMAIN_HIP_API || domain == ACTIVITY_DOMAIN_EXT_API ||
                domain == ACTIVITY_DOMAIN_HSA_EVT,
            "the domain has no properties", ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID);
    if (domain != ACTIVITY_DOMAIN_EXT_API) return;
    require(properties != nullptr, "the properties are null");
    tracer().set_switch_callbacks(*static_cast<roctracer_ext_properties_t*>(properties));
  });
}

roctracer_status_t roctracer_get_timestamp(roctracer_timestamp_t* timestamp) {
  return with_status([&] {
    require(timestamp != nullptr, "the place for the timestamp is null");
    *timestamp = gputap_agent_api_v1.hsa->is_running() ? gputap_agent_api_v1.timestamp() : 0;
  });
}

const char* roctracer_op_string(uint32_t domain, uint32_t op, uint32_t kind) {
  const char* name = nullptr;
  if (has_functions(domain)) {
    name = function_name(domain, op);
    // As HIP itself answers. Clients count up until they see it.
    if (name == nullptr && domain == ACTIVITY_DOMAIN_HIP_API) name = "unknown";
  } else if (domain == ACTIVITY_DOMAIN_HIP_OPS) {
    name = command_name(kind);
    if (name == nullptr) name = "Unknown command kind";
  } else if (domain == ACTIVITY_DOMAIN_HSA_OPS && op < kHsaOperations.size()) {
    name = kHsaOperations[op];
  } else if (domain == ACTIVITY_DOMAIN_EXT_API) {
    name = "EXT_API";
  }
  if (name == nullptr) last_message = "the domain has no name for that operation";
  return name;
}

roctracer_status_t roctracer_op_code(uint32_t domain, const char* name, uint32_t* op, uint32_t* kind) {
  return with_status([&] {
    require(has_functions(domain), "only HIP_API and HSA_API have named operations",
            ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID);
    require(name != nullptr && op != nullptr, "the name, or the place for its number, is null");
    const std::optional<uint32_t> number =
        number_named(name, kMaxFunctions, [&](uint32_t function) { return function_name(domain, function); });
    require(number.has_value(), "the loaded runtime has no function of that name");
    *op = *number;
    if (kind != nullptr) *kind = 0;
  });
}

void roctracer_start() { set_stopped(false); }

void roctracer_stop() { set_stopped(true); }

roctracer_status_t roctracer_enable_domain_callback(activity_domain_t domain,
                                                    activity_rtapi_callback_t callback, void* arg) {
  return with_status([&] { tracer().set_callback(domain, kAllOperations, callback_of(callback, arg)); });
}

roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                activity_rtapi_callback_t callback, void* arg) {
  return with_status([&] { tracer().set_callback(domain, single(op), callback_of(callback, arg)); });
}

roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain) {
  return with_status([&] { tracer().set_callback(domain, kAllOperations, {}); });
}

roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain, uint32_t op) {
  return with_status([&] { tracer().set_callback(domain, single(op), {}); });
}

roctracer_status_t roctracer_open_pool_expl(const roctracer_properties_t* properties,
                                            roctracer_pool_t** pool) {
  return with_status([&] {
    require(properties != nullptr, "the properties are null");
    roctracer_pool_t* opened = tracer().open_pool(*properties, pool == nullptr);
    if (pool != nullptr) *pool = opened;
  });
}

roctracer_status_t roctracer_open_pool(const roctracer_properties_t* properties) {
  return roctracer_open_pool_expl(properties, nullptr);
}

roctracer_status_t roctracer_close_pool_expl(roctracer_pool_t* pool) {
  return with_status([&] { tracer().close_pool(pool); });
}

roctracer_status_t roctracer_close_pool() { return roctracer_close_pool_expl(nullptr); }

roctracer_pool_t* roctracer_default_pool_expl(roctracer_pool_t* pool) {
  roctracer_pool_t* before = nullptr;
  with_status([&] { before = tracer().exchange_default_pool(pool); });
  return before;
}

roctracer_pool_t* roctracer_default_pool() { return roctracer_default_pool_expl(nullptr); }

roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain, roctracer_pool_t* pool) {
  return with_status([&] { tracer().enable_activity(domain, kAllOperations, pool); });
}

roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain) {
  return roctracer_enable_domain_activity_expl(domain, nullptr);
}

roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain, uint32_t op,
                                                     roctracer_pool_t* pool) {
  return with_status([&] { tracer().enable_activity(domain, single(op), pool); });
}

roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain, uint32_t op) {
  return roctracer_enable_op_activity_expl(domain, op, nullptr);
}

roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain) {
  return with_status([&] { tracer().disable_activity(domain, kAllOperations); });
}

roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain, uint32_t op) {
  return with_status([&] { tracer().disable_activity(domain, single(op)); });
}

roctracer_status_t roctracer_flush_activity_expl(roctracer_pool_t* pool) {
  return with_status([&] { tracer().flush(pool); });
}

roctracer_status_t roctracer_flush_activity() { return roctracer_flush_activity_expl(nullptr); }

roctracer_status_t roctracer_next_record(const activity_record_t* record, const activity_record_t** next) {
  return with_status([&] {
    require(record != nullptr && next != nullptr, "the record, or the place for the next, is null");
    *next = record + 1;
  });
}

roctracer_status_t roctracer_activity_push_external_correlation_id(activity_correlation_id_t id) {
  return with_status([&] {
    require(gputap_agent_api_v1.push_external_id(id) == GPUTAP_SUCCESS, "too many ids are pushed",
            ROCTRACER_STATUS_ERROR);
  });
}

roctracer_status_t roctracer_activity_pop_external_correlation_id(activity_correlation_id_t* last_id) {
  return with_status([&] {
    if (last_id != nullptr) *last_id = 0;
    require(gputap_agent_api_v1.pop_external_id(last_id) == GPUTAP_SUCCESS,
            "this thread has pushed no external id",
            ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID);
  });
}
