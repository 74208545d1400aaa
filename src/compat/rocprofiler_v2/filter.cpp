#include "compat/rocprofiler_v2/filter.h"

#include <algorithm>
#include <span>

#include "base/system.h"
#include "compat/rocprofiler_v2/code_objects.h"
#include "compat/rocprofiler_v2/failure.h"
#include "compat/rocprofiler_v2/runtime.h"

namespace gputap::rocprofiler_v2 {
namespace {

void append_name(std::string& list, char separator, const char* name) {
  require(name != nullptr && *name != '\0', "a name is null or empty");
  if (!list.empty()) list += separator;
  list += name;
}

std::string joined(std::span<const char*> names, char separator) {
  std::string list;
  for (const char* name : names) append_name(list, separator, name);
  return list;
}

void require_match(bool condition, const char* message) {
  require(condition, message, ROCPROFILER_STATUS_ERROR_SESSION_FILTER_DATA_MISMATCH);
}

uint32_t domains_in(std::span<const rocprofiler_tracer_activity_domain_t> domains) {
  require_match(!domains.empty(), "an API trace needs a domain");
  uint32_t set = 0;
  for (const uint32_t domain : domains) {
    require(domain != ACTIVITY_DOMAIN_HSA_EVT, "HSA_EVT cannot be traced",
            ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED);
    require(domain <= ACTIVITY_DOMAIN_HIP_API || domain == ACTIVITY_DOMAIN_ROCTX,
            "only the HIP, HSA and ROCTX domains can be traced", ROCPROFILER_STATUS_ERROR_INVALID_DOMAIN_ID);
    set |= 1U << domain;
  }
  return set;
}

void take_parameter(Filter& filter, const rocprofiler_att_parameter_t& parameter) {
  gputap_filter_t& trace = filter.trace;
  switch (parameter.parameter_name) {
    case ROCPROFILER_ATT_COMPUTE_UNIT:
      trace.target_compute_unit = parameter.value;
      break;
    case ROCPROFILER_ATT_SE_MASK:
      require(parameter.value != 0, "the mask of shader engines is empty");
      trace.shader_engine_mask = parameter.value;
      break;
    case ROCPROFILER_ATT_SIMD_SELECT:
      // After gfx9 it is an index in the two low bits, and 0 would mean all.
      trace.simd_selection = parameter.value != 0 ? parameter.value : 4;
      break;
    case ROCPROFILER_ATT_OCCUPANCY:
      filter.extras.only_occupancy = parameter.value;
      break;
    case ROCPROFILER_ATT_BUFFER_SIZE:
      trace.trace_buffer_bytes = std::clamp<uint64_t>(parameter.value, 1, 4000) << 20;
      break;
    case ROCPROFILER_ATT_CAPTURE_MODE:
      check_capture_mode(parameter.value);
      filter.capture_mode = static_cast<rocprofiler_codeobj_capture_mode_t>(parameter.value);
      break;
    case ROCPROFILER_ATT_PERF_MASK:
      filter.extras.counter_mask = parameter.value;
      break;
    case ROCPROFILER_ATT_PERF_CTRL:
      trace.counter_period = parameter.value;
      break;
    case ROCPROFILER_ATT_PERFCOUNTER:
      append_name(filter.counters, ',', std::to_string(parameter.value).c_str());
      break;
    case ROCPROFILER_ATT_PERFCOUNTER_NAME:
      append_name(filter.counters, ',', parameter.counter_name);
      break;
    default:
      // The rest are the mask of address spaces, and those that AMD has deprecated.
      require(parameter.parameter_name <= ROCPROFILER_ATT_SAMPLE_RATE,
              "a thread trace has no such parameter");
  }
}

std::vector<uint32_t> devices_named(std::span<const char*> names) {
  const std::string any = joined(names, '\n');
  std::vector<uint32_t> devices;
  for (const gputap_agent_t& gpu : gpus()) {
    const auto is_its = [&](std::string_view name) {
      return contains(gpu.architecture, name) || contains(gpu.name, name);
    };
    if (std::ranges::any_of(split(any, "\n"), is_its)) devices.push_back(gpu.device);
  }
  require(!devices.empty() || names.empty(), "no GPU has one of those names",
          ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND);
  return devices;
}

// They count from 0, and gputap's ids from 1.
void add_dispatches(Filter& filter, uint64_t first, uint64_t last) {
  require(first <= last && first != UINT64_MAX, "a range of dispatches ends before it begins");
  filter.dispatches.emplace_back(first + 1, std::max(last, last + 1));
}

void take_property(Filter& filter, const rocprofiler_filter_property_t& property) {
  const auto kind = static_cast<uint32_t>(property.kind);
  if (kind == 0) return;
  require(kind <= ROCPROFILER_FILTER_DISPATCH_IDS, "a filter has no such property");
  require_match((kind >= ROCPROFILER_FILTER_GPU_NAME) == filter.is_of_dispatches(),
                "functions narrow an API trace, and the other properties a filter of dispatches");
  if (kind == ROCPROFILER_FILTER_RANGE) {
    require(property.range[0] < property.range[1], "the range of dispatches is empty");
    add_dispatches(filter, property.range[0], property.range[1] - 1);
  } else if (kind == ROCPROFILER_FILTER_DISPATCH_IDS) {
    for (const auto& [start, end] : list_of(property.dispatch_ids, property.data_count))
      add_dispatches(filter, start, end);
  } else if (const std::span names = list_of(property.name_regex, property.data_count);
             kind == ROCPROFILER_FILTER_GPU_NAME) {
    filter.devices = devices_named(names);
  } else if (kind == ROCPROFILER_FILTER_KERNEL_NAMES) {
    filter.kernels = joined(names, '|');
  } else if (!names.empty()) {
    (kind == ROCPROFILER_FILTER_HIP_TRACER_API_FUNCTIONS ? filter.hip_functions : filter.hsa_functions) =
        "^(" + joined(names, '|') + ")$";
  }
}

const char* unless_empty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

gputap_filter_t of_dispatches(const Filter& filter) {
  gputap_filter_t made = filter.trace;
  made.kinds = GPUTAP_KIND_DISPATCH;
  if (filter.kind == ROCPROFILER_COUNTERS_COLLECTION) made.kinds |= GPUTAP_KIND_COUNTER;
  if (filter.kind == ROCPROFILER_ATT_TRACE_COLLECTION) made.kinds |= GPUTAP_KIND_THREAD_TRACE;
  made.device_count = static_cast<uint32_t>(filter.devices.size());
  made.devices = filter.devices.data();
  made.kernels = unless_empty(filter.kernels);
  made.counters = unless_empty(filter.counters);
  made.metrics_file = filter.metrics_file;
  if (filter.counters.empty()) made.counter_period = 0;
  if (!filter.dispatches.empty()) made.first_dispatch = std::ranges::min(filter.dispatches).first;
  for (const auto& [first, last] : filter.dispatches) made.last_dispatch = std::max(made.last_dispatch, last);
  return made;
}

}  // namespace

Filter make_filter(rocprofiler_filter_kind_t kind, const rocprofiler_filter_data_t& data, uint64_t count,
                   const rocprofiler_filter_property_t& property) {
  Filter filter{kind};
  if (kind == ROCPROFILER_API_TRACE) {
    filter.domains = domains_in(list_of(data.trace_apis, count));
  } else if (kind == ROCPROFILER_COUNTERS_COLLECTION) {
    require_match(count != 0, "a filter of counters needs a name");
    filter.counters = joined(list_of(data.counters_names, count), ',');
  } else if (kind == ROCPROFILER_ATT_TRACE_COLLECTION) {
    for (const auto& parameter : list_of(data.att_parameters, count)) take_parameter(filter, parameter);
  } else {
    require(kind != ROCPROFILER_PC_SAMPLING_COLLECTION && kind != ROCPROFILER_SPM_COLLECTION &&
                kind != ROCPROFILER_COUNTERS_SAMPLER,
            "gputap has no PC sampling, SPM or sampler of PCIe and xGMI counters on AMD",
            ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED);
    require(kind == ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION, "there is no such kind of filter",
            ROCPROFILER_STATUS_ERROR_FILTER_NOT_SUPPORTED);
  }
  take_property(filter, property);
  if (kind == ROCPROFILER_ATT_TRACE_COLLECTION && filter.dispatches.empty())
    filter.extras.most_dispatches =
        whole_number<uint64_t>(environment_value("ROCPROFILER_MAX_ATT_PROFILES")).value_or(1);
  if (kind == ROCPROFILER_ATT_TRACE_COLLECTION || kind == ROCPROFILER_COUNTERS_COLLECTION)
    require(!gpus().empty(), "there is no AMD GPU, or the program has not loaded the HSA runtime yet",
            ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND);
  return filter;
}

rocprofiler_record_kind_t Filter::record_kind() const {
  if (kind == ROCPROFILER_API_TRACE) return ROCPROFILER_TRACER_RECORD;
  return kind == ROCPROFILER_ATT_TRACE_COLLECTION ? ROCPROFILER_ATT_TRACER_RECORD
                                                  : ROCPROFILER_PROFILER_RECORD;
}

bool Filter::takes_dispatch(uint64_t id) const {
  return dispatches.empty() || std::ranges::any_of(dispatches, [&](const auto& range) {
           return id >= range.first && id <= range.second;
         });
}

void Filter::add_to(gputap_session_t session, gputap_buffer_t records, gputap_call_callback_t on_call,
                    void* user) const {
  const auto add = [&](gputap_filter_t filter) {
    filter.size = sizeof filter;
    filter.buffer = filter.call_callback == nullptr ? records : nullptr;
    check(agent().session_add_filter_with(session, &filter, &extras));
  };
  if (is_of_dispatches()) return add(of_dispatches(*this));
  const auto add_calls = [&](uint32_t api, const std::string& functions) {
    add({.kinds = GPUTAP_KIND_CALL,
         .call_callback = sync_callback != nullptr ? on_call : nullptr,
         .user = user,
         .functions = functions.c_str(),
         .apis = api});
  };
  if (has(ACTIVITY_DOMAIN_HIP_API)) add_calls(GPUTAP_API_HIP, hip_functions);
  if (has(ACTIVITY_DOMAIN_HSA_API)) add_calls(GPUTAP_API_HSA, hsa_functions);
  if (has(ACTIVITY_DOMAIN_HIP_OPS))
    add({.kinds = GPUTAP_KIND_DISPATCH | GPUTAP_KIND_COPY | GPUTAP_KIND_FILL | GPUTAP_KIND_BARRIER});
  if (has(ACTIVITY_DOMAIN_HSA_OPS)) add({.kinds = GPUTAP_KIND_COPY});
}

}  // namespace gputap::rocprofiler_v2
