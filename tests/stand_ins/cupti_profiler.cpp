// Stands in for CUPTI's range profiler and its list of metrics. As there: each kernel between a start and a
// stop is a range, tracing adds to its instructions, and more than one pass needs kernel replay.

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "stand_ins/cuda_hooks.h"

namespace {

// In the order of a range's values. Those of SASS take three passes.
std::array<const char*, 6> metric_names{
    "gpu__time_duration",     "sm__warps_launched", "sm__inst_executed",
    "sm__sass_inst_executed", "sm__issue_active",   "sm__sass_thread_inst_executed_op_ffma_pred_on"};
std::array<const char*, 1> metric_suffixes{".sum"};
using RangeValues = std::array<double, 6>;

struct Profiling {
  std::mutex mutex;
  bool is_started = false;
  // Of the first configuration since it was enabled, which it keeps.
  uint8_t passes = 0;
  bool knows_metrics = false;
  size_t room = 0;
  std::vector<RangeValues> ranges;
};
Profiling& profiling = *new Profiling;

size_t metric_number(std::string_view name) {
  return static_cast<size_t>(std::ranges::find(metric_names, name.substr(0, name.find('.'))) -
                             metric_names.begin());
}

uint8_t& passes_of(CUpti_Profiler_Host_Object* host) { return *reinterpret_cast<uint8_t*>(host); }

CUptiResult profiled(const auto& change) {
  const std::lock_guard lock(profiling.mutex);
  change();
  return CUPTI_SUCCESS;
}

}  // namespace

void stand_in::count_kernel(const Work& work, bool is_traced) {
  const double warps = work.is_shaped ? 48 : 1;
  profiled([&] {
    if (profiling.is_started && profiling.ranges.size() < profiling.room)
      profiling.ranges.push_back({static_cast<double>(work.duration_ns), warps, warps * (is_traced ? 15 : 2),
                                  warps * 2, static_cast<double>(work.duration_ns),
                                  32.0 * static_cast<double>(work.duration_ns)});
  });
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*unused*/) {
  return gputap::environment_value("STAND_IN_FAULT") == "denied" ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
                                                                 : CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* call) {
  return profiled([&] { call->pChipName = "GH100"; });
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* call) {
  return profiled([&] { call->pHostObject = reinterpret_cast<CUpti_Profiler_Host_Object*>(new uint8_t{1}); });
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* call) {
  return profiled([&] { delete &passes_of(call->pHostObject); });
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params* call) {
  call->ppMetricNames = metric_names.data();
  call->numMetrics = call->metricType == CUPTI_METRIC_TYPE_COUNTER ? metric_names.size() : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetSubMetrics(CUpti_Profiler_Host_GetSubMetrics_Params* call) {
  call->ppSubMetrics = metric_suffixes.data();
  call->numOfSubmetrics = metric_suffixes.size();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params* call) {
  return metric_number(call->pMetricName) < metric_names.size() ? CUPTI_SUCCESS
                                                                : CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* call) {
  for (const char* name : std::span(call->ppMetricNames, call->numMetrics)) {
    if (std::string_view(name).starts_with("sm__sass")) passes_of(call->pHostObject) = 3;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* call) {
  return profiled([&] { call->configImageSize = 1; });
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* call) {
  return profiled([&] { *call->pConfigImage = passes_of(call->pHostObject); });
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* call) {
  return profiled([&] { call->numOfPasses = *call->pConfigImage; });
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* call) {
  return profiled([&] {
    for (size_t at = 0; at < call->numMetrics; ++at)
      call->pMetricValues[at] =
          profiling.ranges.at(call->rangeIndex).at(metric_number(call->ppMetricNames[at]));
  });
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* call) {
  call->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object*>(&profiling);
  return profiled([] {
    profiling.passes = 0;
    profiling.knows_metrics = false;
  });
}
CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params* /*unused*/) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params* /*unused*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params* call) {
  return profiled([&] {
    call->counterDataSize = 1;
    profiling.knows_metrics = true;
  });
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params* /*unused*/) {
  return profiled([] {
    if (!profiling.knows_metrics) std::abort();
    profiling.ranges.clear();
  });
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* call) {
  return profiled([&] {
    if (profiling.passes == 0) profiling.passes = *call->pConfig;
    profiling.room =
        profiling.passes == 1 || call->replayMode == CUPTI_KernelReplay ? call->maxRangesPerPass : 0;
  });
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params* /*unused*/) {
  return profiled([] { profiling.is_started = true; });
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* /*unused*/) {
  return profiled([] { profiling.is_started = false; });
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params* call) {
  return profiled([&] { call->numTotalRanges = profiling.ranges.size(); });
}
