// What a client wants collected, checked and copied, and the same in the terms of gputap's C API.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gputap/compat/rocprofiler/v2/rocprofiler.h"
#include "schema/agent_api.h"

namespace gputap::rocprofiler_v2 {

struct Filter {
  bool has(rocprofiler_tracer_activity_domain_t domain) const { return (domains >> domain & 1) != 0; }
  bool is_of_dispatches() const { return kind != ROCPROFILER_API_TRACE; }
  bool needs_buffer() const {
    return sync_callback == nullptr || has(ACTIVITY_DOMAIN_HIP_OPS) || has(ACTIVITY_DOMAIN_HSA_OPS);
  }
  rocprofiler_record_kind_t record_kind() const;
  // By gputap's id.
  bool takes_dispatch(uint64_t id) const;

  // Calls go to `on_call` where there is a synchronous callback, and all else to `records`.
  void add_to(gputap_session_t session, gputap_buffer_t records, gputap_call_callback_t on_call,
              void* user) const;

  rocprofiler_filter_kind_t kind{};
  rocprofiler_buffer_id_t buffer{};

  // A set.
  uint32_t domains = 0;
  rocprofiler_sync_callback_t sync_callback = nullptr;
  // Patterns.
  std::string hip_functions;
  std::string hsa_functions;
  std::string kernels;

  std::vector<uint32_t> devices;
  // Both ends are included. None takes all.
  std::vector<std::pair<uint64_t, uint64_t>> dispatches;
  // With commas between them.
  std::string counters;
  // Only the settings of a thread trace.
  gputap_filter_t trace{};
  FilterExtras extras;
  rocprofiler_codeobj_capture_mode_t capture_mode = ROCPROFILER_CAPTURE_SYMBOLS_ONLY;
  // For a plugin.
  const char* metrics_file = nullptr;
};

Filter make_filter(rocprofiler_filter_kind_t kind, const rocprofiler_filter_data_t& data, uint64_t count,
                   const rocprofiler_filter_property_t& property);

}  // namespace gputap::rocprofiler_v2
