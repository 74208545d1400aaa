// The functions of rocprofiler.h that need no context: what can be collected, and the clocks.

#include <array>

#include "base/system.h"
#include "compat/rocprofiler_v1/library.h"
#include "compat/rocprofiler_v1/tool.h"

using namespace gputap::rocprofiler_v1;

namespace {

std::vector<hsa_agent_t> chosen_gpus(const hsa_agent_t* agent) {
  require_runtime();
  if (agent == nullptr) return all_gpus();
  require_gpu(*agent);
  return {*agent};
}

std::vector<rocprofiler_info_data_t> infos_of(hsa_agent_t gpu, bool are_metrics) {
  rocprofiler_info_data_t info{.agent_index = facts_of(gpu).node, .kind = ROCPROFILER_INFO_KIND_TRACE};
  if (!are_metrics) {
    info.trace = {"TT", "Thread trace", 5};
    return {info};
  }
  const auto unless_empty = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  std::vector<rocprofiler_info_data_t> infos;
  info.kind = ROCPROFILER_INFO_KIND_METRIC;
  for (const gputap::MetricInfo& metric : value_of(profiling().list_metrics(gpu))) {
    info.metric = {metric.name.c_str(),        metric.instances,           unless_empty(metric.formula),
                   metric.description.c_str(), unless_empty(metric.block), metric.registers};
    infos.push_back(info);
  }
  return infos;
}

struct ClockOffset {
  uint64_t offset_ns = 0;
  uint64_t error_ns = UINT64_MAX;
};

// A coarse clock is the fine one of its last tick.
ClockOffset measure_offset(clockid_t fine, clockid_t shown) {
  ClockOffset best;
  for (int turn = 0; turn < 16; ++turn) {
    const uint64_t before = gputap::clock_ns();
    const uint64_t other = gputap::clock_ns(fine);
    const uint64_t error = (gputap::clock_ns() - before) / 2;
    if (error < best.error_ns) best = {other - before - error, error};
  }
  timespec resolution{};
  clock_getres(shown, &resolution);
  best.error_ns += static_cast<uint64_t>(resolution.tv_nsec);
  return best;
}

}  // namespace

hsa_status_t rocprofiler_get_info(const hsa_agent_t* agent, rocprofiler_info_kind_t kind, void* data) {
  return with_status([&] {
    require(agent != nullptr && data != nullptr, "the agent, or the place for the count, is null");
    require(kind == ROCPROFILER_INFO_KIND_METRIC_COUNT || kind == ROCPROFILER_INFO_KIND_TRACE_COUNT,
            "only metrics and traces have a count");
    *static_cast<uint32_t*>(data) = static_cast<uint32_t>(
        infos_of(chosen_gpus(agent)[0], kind == ROCPROFILER_INFO_KIND_METRIC_COUNT).size());
  });
}

hsa_status_t rocprofiler_iterate_info(const hsa_agent_t* agent, rocprofiler_info_kind_t kind,
                                      hsa_status_t (*callback)(rocprofiler_info_data_t, void*), void* data) {
  return with_status([&] {
    require(callback != nullptr, "the callback is null");
    require(kind == ROCPROFILER_INFO_KIND_METRIC || kind == ROCPROFILER_INFO_KIND_TRACE,
            "only metrics and traces can be listed");
    for (const hsa_agent_t gpu : chosen_gpus(agent)) {
      for (const rocprofiler_info_data_t& info : infos_of(gpu, kind == ROCPROFILER_INFO_KIND_METRIC)) {
        if (!goes_on(callback(info, data))) return;
      }
    }
  });
}

hsa_status_t rocprofiler_query_info(const hsa_agent_t* /*agent*/, rocprofiler_info_query_t /*query*/,
                                    hsa_status_t (* /*callback*/)(rocprofiler_info_data_t, void*),
                                    void* /*data*/) {
  return with_status(
      [] { require(false, "rocprofiler_query_info has no queries; use rocprofiler_iterate_info"); });
}

hsa_status_t rocprofiler_get_time(rocprofiler_time_id_t time_id, uint64_t timestamp, uint64_t* value_ns,
                                  uint64_t* error_ns) {
  return with_status([&] {
    // Measured once, so that converted times keep their order and their distances.
    static const std::array offsets{measure_offset(CLOCK_REALTIME, CLOCK_REALTIME),
                                    measure_offset(CLOCK_REALTIME, CLOCK_REALTIME_COARSE),
                                    measure_offset(CLOCK_MONOTONIC, CLOCK_MONOTONIC),
                                    measure_offset(CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE),
                                    measure_offset(CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_RAW)};
    const auto index = static_cast<size_t>(time_id);
    require(index < offsets.size(), "there is no such clock");
    if (value_ns != nullptr) *value_ns = timestamp + offsets[index].offset_ns;
    if (error_ns != nullptr) *error_ns = offsets[index].error_ns;
  });
}
