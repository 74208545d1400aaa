// The functions of rocprofiler.h for contexts, pools and callbacks.

#include "compat/rocprofiler_v1/hsa_callbacks.h"
#include "compat/rocprofiler_v1/pool.h"
#include "compat/rocprofiler_v1/queue_callbacks.h"
#include "compat/rocprofiler_v1/tool.h"

using namespace gputap::rocprofiler_v1;

namespace {

template <class Value>
Value& at(Value* place) {
  require(place != nullptr, "a pointer that the function needs is null");
  return *place;
}

hsa_status_t with_context(const rocprofiler_t* handle, uint32_t group,
                          const std::function<void(Context&)>& work) {
  return with_status([&] {
    const std::shared_ptr<Context> context = object_of<Context>(handle);
    require(group == 0, "a context has only the group 0");
    work(*context);
  });
}

hsa_status_t with_group(const rocprofiler_group_t* group,
                        hsa_status_t (*function)(rocprofiler_t*, uint32_t)) {
  return group != nullptr ? function(group->context, group->index) : with_status([&] { at(group); });
}

hsa_status_t printed(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS) print_last_message();
  return status;
}

}  // namespace

uint32_t rocprofiler_version_major() { return ROCPROFILER_VERSION_MAJOR; }

uint32_t rocprofiler_version_minor() { return ROCPROFILER_VERSION_MINOR; }

hsa_status_t rocprofiler_error_string(const char** text) {
  return with_status([&] { at(text) = last_message(); });
}

hsa_status_t rocprofiler_open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t feature_count,
                              rocprofiler_t** context, uint32_t mode, rocprofiler_properties_t* properties) {
  return printed(with_status([&] {
    rocprofiler_t*& opened = at(context);
    require_runtime();
    opened = Context::open(agent, features, feature_count, mode, properties);
  }));
}

hsa_status_t rocprofiler_close(rocprofiler_t* context) {
  return context != nullptr ? with_context(context, 0, &Context::close) : HSA_STATUS_SUCCESS;
}

hsa_status_t rocprofiler_reset(rocprofiler_t* context, uint32_t group_index) {
  return with_context(context, group_index, &Context::arm);
}

hsa_status_t rocprofiler_get_agent(rocprofiler_t* context, hsa_agent_t* agent) {
  return with_context(context, 0, [&](Context& found) { at(agent) = found.features().agent(); });
}

hsa_status_t rocprofiler_group_count(const rocprofiler_t* context, uint32_t* group_count) {
  return with_context(context, 0, [&](Context& /*found*/) { at(group_count) = 1; });
}

hsa_status_t rocprofiler_get_group(rocprofiler_t* context, uint32_t group_index, rocprofiler_group_t* group) {
  return with_context(context, group_index, [&](Context& found) { at(group) = found.group(); });
}

hsa_status_t rocprofiler_start(rocprofiler_t* context, uint32_t group_index) {
  return with_context(context, group_index, &Context::start);
}

hsa_status_t rocprofiler_read(rocprofiler_t* context, uint32_t group_index) {
  return with_context(context, group_index, &Context::read);
}

hsa_status_t rocprofiler_stop(rocprofiler_t* context, uint32_t group_index) {
  return with_context(context, group_index, &Context::stop);
}

hsa_status_t rocprofiler_get_data(rocprofiler_t* context, uint32_t group_index) {
  return with_context(context, group_index,
                      [](Context& found) { found.features().write_data(*found.await_measurement()); });
}

hsa_status_t rocprofiler_get_metrics(const rocprofiler_t* context) {
  return with_context(context, 0,
                      [](Context& found) { found.features().write_derived(*found.measurement()); });
}

hsa_status_t rocprofiler_group_start(rocprofiler_group_t* group) {
  return with_group(group, rocprofiler_start);
}

hsa_status_t rocprofiler_group_read(rocprofiler_group_t* group) {
  return with_group(group, rocprofiler_read);
}

hsa_status_t rocprofiler_group_stop(rocprofiler_group_t* group) {
  return with_group(group, rocprofiler_stop);
}

hsa_status_t rocprofiler_group_get_data(rocprofiler_group_t* group) {
  return with_group(group, rocprofiler_get_data);
}

hsa_status_t rocprofiler_iterate_trace_data(rocprofiler_t* context,
                                            rocprofiler_trace_data_callback_t callback, void* data) {
  return with_context(context, 0, [&](Context& found) {
    require(callback != nullptr, "the callback is null");
    const std::shared_ptr<const gputap::Measurement> measurement = found.await_measurement();
    for (const gputap::EngineTrace& trace : measurement->traces) {
      hsa_ven_amd_aqlprofile_info_data_t info{trace.shader_engine};
      info.trace_data = {trace.tokens.get(), trace.bytes};
      if (!goes_on(callback(HSA_VEN_AMD_AQLPROFILE_INFO_TRACE_DATA, &info, data))) return;
    }
  });
}

hsa_status_t rocprofiler_set_queue_callbacks(rocprofiler_queue_callbacks_t callbacks, void* data) {
  return printed(with_status([&] {
    if (gputap_agent_api_v1.hsa->is_running()) require_runtime();
    queue_callbacks().set(callbacks, data);
  }));
}

hsa_status_t rocprofiler_remove_queue_callbacks() {
  return with_status([] { queue_callbacks().remove(); });
}

hsa_status_t rocprofiler_start_queue_callbacks() {
  return with_status([] { queue_callbacks().set_started(true); });
}

hsa_status_t rocprofiler_stop_queue_callbacks() {
  return with_status([] { queue_callbacks().set_started(false); });
}

hsa_status_t rocprofiler_queue_create_profiled(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                               void (*callback)(hsa_status_t, hsa_queue_t*, void*),
                                               void* data, uint32_t private_segment_size,
                                               uint32_t group_segment_size, hsa_queue_t** queue) {
  return with_status([&] {
    require_runtime();
    const hsa_status_t status = QueueCallbacks::create_profiled([&] {
      return profiling().create_queue(agent, size, type, callback, data, private_segment_size,
                                      group_segment_size, queue);
    });
    if (status != HSA_STATUS_SUCCESS) throw Failure{"the runtime could not create the queue", status};
  });
}

hsa_status_t rocprofiler_pool_open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t feature_count,
                                   rocprofiler_pool_t** pool, uint32_t /*mode*/,
                                   rocprofiler_pool_properties_t* properties) {
  return printed(with_status([&] {
    rocprofiler_pool_t*& opened = at(pool);
    require_runtime();
    opened = Pool::open(agent, features, feature_count, at(properties));
  }));
}

hsa_status_t rocprofiler_pool_fetch(rocprofiler_pool_t* pool, rocprofiler_pool_entry_t* entry) {
  return with_status([&] {
    rocprofiler_pool_entry_t& fetched = at(entry);
    fetched = QueueCallbacks::fetch(pool);
  });
}

hsa_status_t rocprofiler_pool_flush(rocprofiler_pool_t* pool) {
  return with_status([&] {
    object_of<Pool>(pool);
    profiling().flush();
  });
}

hsa_status_t rocprofiler_pool_close(rocprofiler_pool_t* pool) {
  return with_status([&] {
    if (pool != nullptr) object_of<Pool>(pool)->close();
  });
}

hsa_status_t rocprofiler_set_hsa_callbacks(rocprofiler_hsa_callbacks_t callbacks, void* arg) {
  return with_status([&] {
    if (gputap_agent_api_v1.hsa->is_running()) require_runtime();
    set_hsa_callbacks(callbacks, arg);
  });
}
