#include "compat/rocprofiler_v1/features.h"

#include <cmath>
#include <cstdlib>
#include <cstring>

namespace gputap::rocprofiler_v1 {
namespace {

// AMD's library gives 0 for a division by zero, and PAPI casts what it gets to an integer.
double or_zero(double value) { return std::isnan(value) ? 0 : value; }

void* allocate_shared(hsa_agent_t gpu, size_t bytes) {
  for (const hsa_region_t region : items_of<hsa_region_t>(GPUTAP_HSA(hsa_agent_iterate_regions), gpu)) {
    uint32_t flags = 0;
    void* memory = nullptr;
    GPUTAP_HSA(hsa_region_get_info)(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
    if ((flags & HSA_REGION_GLOBAL_FLAG_KERNARG) != 0 &&
        GPUTAP_HSA(hsa_memory_allocate)(region, bytes, &memory) == HSA_STATUS_SUCCESS)
      return memory;
  }
  return nullptr;
}

uint32_t packed_size(const EngineTrace& trace) { return 4 + (trace.bytes + 3) / 4 * 4; }

}  // namespace

Features::Features(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count) : agent_(agent) {
  require_gpu(agent);
  require(features != nullptr || count == 0, "the features are null");
  std::vector<std::string> names;
  for (rocprofiler_feature_t& feature : std::span(features, count)) {
    list_.push_back(&feature);
    if (feature.kind == ROCPROFILER_FEATURE_KIND_METRIC) {
      require(feature.name != nullptr, "a metric's name is null");
      names.emplace_back(feature.name);
      continue;
    }
    require(feature.kind == ROCPROFILER_FEATURE_KIND_TRACE,
            "a feature is neither a metric nor a thread trace; SPM and PC sampling are not supported");
    require(count == 1, "a thread trace must be the only feature");
    require(feature.parameters != nullptr || feature.parameter_count == 0, "the trace's parameters are null");
    meter_ = value_of(profiling().open_trace(agent, {feature.parameters, feature.parameter_count},
                                             current_settings().trace_size));
  }
  if (!names.empty()) meter_ = value_of(profiling().open_counters(agent, names));
}

rocprofiler_group_t Features::group_of(rocprofiler_t* context) const {
  return {0, const_cast<rocprofiler_feature_t**>(list_.data()), static_cast<uint32_t>(list_.size()), context};
}

void Features::write_data(const Measurement& measurement) const {
  if (!measurement.traces.empty()) return write_trace(measurement.traces);
  for (size_t at = 0; at < measurement.values.size(); ++at) {
    if (meter_->is_derived(at)) continue;
    list_[at]->data.kind = ROCPROFILER_DATA_KIND_INT64;
    list_[at]->data.result_int64 = static_cast<uint64_t>(or_zero(measurement.values[at]));
  }
}

void Features::write_derived(const Measurement& measurement) const {
  for (size_t at = 0; at < measurement.values.size(); ++at) {
    if (!meter_->is_derived(at)) continue;
    list_[at]->data.kind = ROCPROFILER_DATA_KIND_DOUBLE;
    list_[at]->data.result_double = or_zero(measurement.values[at]);
  }
}

void Features::write_trace(std::span<const EngineTrace> traces) const {
  rocprofiler_data_t& data = list_[0]->data;
  auto& result = data.result_bytes;
  if (result.copy) {
    uint32_t bytes = 0;
    for (const EngineTrace& trace : traces) bytes += packed_size(trace);
    // Clients free it in the way that goes with their setting.
    result.ptr = current_settings().trace_local != 0 ? allocate_shared(agent_, bytes) : std::malloc(bytes);
    require(result.ptr != nullptr, "there is no memory for a copy of the trace");
    char* next = static_cast<char*>(std::memset(result.ptr, 0, bytes));
    result.size = bytes;
    for (const EngineTrace& trace : traces) {
      std::memcpy(next, &trace.bytes, sizeof trace.bytes);
      std::memcpy(next + sizeof trace.bytes, trace.tokens.get(), trace.bytes);
      next += packed_size(trace);
    }
  } else {
    result.ptr = traces[0].tokens.get();
    result.size = traces[0].bytes;
  }
  result.instance_count = static_cast<uint32_t>(traces.size());
  data.kind = ROCPROFILER_DATA_KIND_BYTES;
}

}  // namespace gputap::rocprofiler_v1
