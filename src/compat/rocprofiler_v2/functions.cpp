// The functions of v2/rocprofiler.h, but for those in queries.cpp.

#include "base/system.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/code_objects.h"
#include "compat/rocprofiler_v2/sessions.h"
#include "compat/rocprofiler_v2/whole_gpu.h"

using namespace gputap::rocprofiler_v2;

uint32_t rocprofiler_version_major() { return ROCPROFILER_VERSION_MAJOR; }

uint32_t rocprofiler_version_minor() { return ROCPROFILER_VERSION_MINOR; }

rocprofiler_status_t rocprofiler_initialize() {
  return with_status(__func__, [] { sessions().initialize(); });
}

rocprofiler_status_t rocprofiler_finalize() {
  return with_status(__func__, [] { sessions().finalize(); });
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t* timestamp) {
  return with_status(__func__, [&] {
    sessions().require_initialized();
    place_of(timestamp) = {gputap::clock_ns()};
  });
}

rocprofiler_status_t rocprofiler_iterate_counters(rocprofiler_counters_info_callback_t callback) {
  return with_status(__func__, [&] {
    sessions().require_initialized();
    iterate_counters(callback);
  });
}

// Clients built with an earlier header pass other modes, which AMD's library ignores as well.
rocprofiler_status_t rocprofiler_create_session(rocprofiler_replay_mode_t /*replay_mode*/,
                                                rocprofiler_session_id_t* session) {
  return with_status(__func__, [&] {
    sessions().require_initialized();
    rocprofiler_session_id_t& id = place_of(session);
    id = sessions().create()->id();
  });
}

rocprofiler_status_t rocprofiler_create_ready_session(
    rocprofiler_replay_mode_t /*replay_mode*/, rocprofiler_filter_kind_t kind, rocprofiler_filter_data_t data,
    uint64_t data_count, size_t buffer_size, rocprofiler_buffer_callback_t buffer_callback,
    rocprofiler_session_id_t* session, rocprofiler_filter_property_t property,
    rocprofiler_sync_callback_t sync_callback) {
  return with_status(__func__, [&] {
    sessions().require_initialized();
    refuse_in_callback();
    rocprofiler_session_id_t& id = place_of(session);
    Filter filter = make_filter(kind, data, data_count, property);
    if (!filter.is_of_dispatches()) filter.sync_callback = sync_callback;
    const std::shared_ptr<Session> made = sessions().create();
    try {
      const rocprofiler_filter_id_t filter_id = made->add_filter(std::move(filter));
      made->set_buffer(filter_id, made->add_buffer(buffer_callback, buffer_size));
    } catch (...) {
      sessions().destroy(made->id());
      throw;
    }
    id = made->id();
  });
}

rocprofiler_status_t rocprofiler_start_session(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { sessions().start(session); });
}

rocprofiler_status_t rocprofiler_terminate_session(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { sessions().terminate(session); });
}

rocprofiler_status_t rocprofiler_destroy_session(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { sessions().destroy(session); });
}

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_session_id_t session,
                                               rocprofiler_buffer_callback_t callback, size_t size,
                                               rocprofiler_buffer_id_t* buffer) {
  return with_status(__func__, [&] {
    const std::shared_ptr<Session> owner = sessions().find(session);
    rocprofiler_buffer_id_t& id = place_of(buffer);
    id = owner->add_buffer(callback, size);
  });
}

rocprofiler_status_t rocprofiler_set_buffer_properties(rocprofiler_session_id_t session,
                                                       rocprofiler_buffer_id_t buffer,
                                                       rocprofiler_buffer_property_t* properties,
                                                       uint32_t count) {
  return with_status(__func__, [&] {
    sessions().find(session)->buffer(buffer)->set_properties(list_of(properties, count));
  });
}

rocprofiler_status_t rocprofiler_flush_data(rocprofiler_session_id_t session,
                                            rocprofiler_buffer_id_t buffer) {
  return with_status(__func__, [&] { sessions().find(session)->flush(buffer); });
}

rocprofiler_status_t rocprofiler_next_record(const rocprofiler_record_header_t* record,
                                             const rocprofiler_record_header_t** next,
                                             rocprofiler_session_id_t session,
                                             rocprofiler_buffer_id_t buffer) {
  return with_status(__func__, [&] {
    const size_t size = record != nullptr ? record_size(record->kind) : 0;
    // Before the checks, since most clients' loops ignore the status.
    if (size != 0 && next != nullptr)
      *next =
          reinterpret_cast<const rocprofiler_record_header_t*>(reinterpret_cast<const char*>(record) + size);
    if (open_callback.buffer == 0 || session.handle != open_callback.session ||
        buffer.value != open_callback.buffer)
      sessions().find(session)->buffer(buffer);
    require(record != nullptr && next != nullptr, "the record, or the place for the next, is null");
    require(size != 0, "the record is of no known kind", ROCPROFILER_STATUS_ERROR_RECORD_CORRUPTED);
  });
}

rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_session_id_t session,
                                                rocprofiler_buffer_id_t buffer) {
  return with_status(__func__, [&] { sessions().find(session)->destroy_buffer(buffer); });
}

rocprofiler_status_t rocprofiler_create_filter(rocprofiler_session_id_t session,
                                               rocprofiler_filter_kind_t kind, rocprofiler_filter_data_t data,
                                               uint64_t data_count, rocprofiler_filter_id_t* filter,
                                               rocprofiler_filter_property_t property) {
  return with_status(__func__, [&] {
    const std::shared_ptr<Session> owner = sessions().find(session);
    rocprofiler_filter_id_t& id = place_of(filter);
    id = owner->add_filter(make_filter(kind, data, data_count, property));
  });
}

rocprofiler_status_t rocprofiler_set_filter_buffer(rocprofiler_session_id_t session,
                                                   rocprofiler_filter_id_t filter,
                                                   rocprofiler_buffer_id_t buffer) {
  return with_status(__func__, [&] { sessions().find(session)->set_buffer(filter, buffer); });
}

rocprofiler_status_t rocprofiler_set_api_trace_sync_callback(rocprofiler_session_id_t session,
                                                             rocprofiler_filter_id_t filter,
                                                             rocprofiler_sync_callback_t callback) {
  return with_status(__func__, [&] { sessions().find(session)->set_sync_callback(filter, callback); });
}

rocprofiler_status_t rocprofiler_destroy_filter(rocprofiler_session_id_t session,
                                                rocprofiler_filter_id_t filter) {
  return with_status(__func__, [&] { sessions().find(session)->destroy_filter(filter); });
}

rocprofiler_status_t rocprofiler_device_profiling_session_create(const char** names, uint64_t count,
                                                                 rocprofiler_session_id_t* session,
                                                                 int /*cpu_index*/, int gpu_index) {
  return with_status(__func__, [&] {
    rocprofiler_session_id_t& id = place_of(session);
    id = device_sessions().create(list_of(names, count), gpu_index);
  });
}

rocprofiler_status_t rocprofiler_device_profiling_session_start(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { device_sessions().start(session); });
}

rocprofiler_status_t rocprofiler_device_profiling_session_poll(rocprofiler_session_id_t session,
                                                               rocprofiler_device_profile_metric_t* metrics) {
  return with_status(__func__, [&] { device_sessions().poll(session, metrics); });
}

rocprofiler_status_t rocprofiler_device_profiling_session_stop(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { device_sessions().stop(session); });
}

rocprofiler_status_t rocprofiler_device_profiling_session_destroy(rocprofiler_session_id_t session) {
  return with_status(__func__, [&] { device_sessions().destroy(session); });
}

rocprofiler_status_t rocprofiler_codeobj_capture_create(rocprofiler_record_id_t* capture,
                                                        rocprofiler_codeobj_capture_mode_t mode,
                                                        uint64_t userdata) {
  return with_status(__func__, [&] {
    rocprofiler_record_id_t& id = place_of(capture);
    id = code_objects().create(mode, userdata);
  });
}

rocprofiler_status_t rocprofiler_codeobj_capture_start(rocprofiler_record_id_t capture) {
  return with_status(__func__, [&] { code_objects().start(capture); });
}

rocprofiler_status_t rocprofiler_codeobj_capture_stop(rocprofiler_record_id_t capture) {
  return with_status(__func__, [&] { code_objects().stop(capture); });
}

rocprofiler_status_t rocprofiler_codeobj_capture_get(rocprofiler_record_id_t capture,
                                                     rocprofiler_codeobj_symbols_t* symbols) {
  return with_status(__func__, [&] { place_of(symbols) = code_objects().get(capture); });
}

rocprofiler_status_t rocprofiler_codeobj_capture_free(rocprofiler_record_id_t capture) {
  return with_status(__func__, [&] { code_objects().free(capture); });
}
