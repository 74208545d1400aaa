// One GPU's performance monitor, from Hopper on. It has hardware of its own, and so runs beside a profiler.
#pragma once

#include <array>
#include <cmath>

#include "telemetry/modules/nvml_library.h"

namespace gputap::modules {

struct GpmField {
  uint32_t field;
  nvmlGpmMetricId_t metric;
  // To the field's unit.
  double factor = 1;
};

inline constexpr auto kGpmFields = std::to_array<GpmField>({
    {GPUTAP_FIELD_ENGINE_ACTIVE, NVML_GPM_METRIC_GRAPHICS_UTIL, 0.01},
    {GPUTAP_FIELD_SM_ACTIVE, NVML_GPM_METRIC_SM_UTIL},
    {GPUTAP_FIELD_OCCUPANCY, NVML_GPM_METRIC_SM_OCCUPANCY},
    {GPUTAP_FIELD_TENSOR_ACTIVE, NVML_GPM_METRIC_ANY_TENSOR_UTIL},
    {GPUTAP_FIELD_DRAM_ACTIVE, NVML_GPM_METRIC_DRAM_BW_UTIL},
    {GPUTAP_FIELD_FP16_ACTIVE, NVML_GPM_METRIC_FP16_UTIL},
    {GPUTAP_FIELD_FP32_ACTIVE, NVML_GPM_METRIC_FP32_UTIL},
    {GPUTAP_FIELD_FP64_ACTIVE, NVML_GPM_METRIC_FP64_UTIL},
    {GPUTAP_FIELD_PCIE_SENT, NVML_GPM_METRIC_PCIE_TX_PER_SEC, 1 << 20},
    {GPUTAP_FIELD_PCIE_RECEIVED, NVML_GPM_METRIC_PCIE_RX_PER_SEC, 1 << 20},
});

inline bool is_gpm_field(uint32_t field) {
  return std::ranges::count(kGpmFields, field, &GpmField::field) != 0;
}

class Gpm {
 public:
  explicit Gpm(nvmlDevice_t device) : device_(device) {
    nvmlGpmSupport_t support{NVML_GPM_SUPPORT_VERSION};
    GPUTAP_NVML(nvmlGpmQueryDeviceSupport, device, &support);
    is_supported_ = support.isSupportedDevice != 0;
  }

  bool is_supported() const { return is_supported_; }

  void watch(bool is_on) {
    if (!is_on) {
      latest_ = nullptr;
    } else if (latest_ == nullptr) {
      take_sample();
    }
  }

  // The values become the means since the last time.
  void update() {
    watch(true);
    if (latest_ == nullptr) return;
    wait_for_a_rate_since(latest_ns_);
    const Sample earlier = std::move(latest_);
    take_sample();
    if (latest_ == nullptr) return;
    metrics_ = {NVML_GPM_METRICS_GET_VERSION, kGpmFields.size(), earlier.get(), latest_.get()};
    for (size_t at = 0; at < kGpmFields.size(); ++at) metrics_.metrics[at].metricId = kGpmFields[at].metric;
    result_ = GPUTAP_NVML(nvmlGpmMetricsGet, &metrics_);
  }

  double value(uint32_t field) const {
    check(result_);
    const auto* known = std::ranges::find(kGpmFields, field, &GpmField::field);
    const nvmlGpmMetric_t& metric = metrics_.metrics[known - kGpmFields.begin()];
    check(metric.nvmlReturn);
    if (!std::isfinite(metric.value)) throw Absence(GPUTAP_MODULE_NO_DATA);
    return metric.value * known->factor;
  }

 private:
  struct FreeSample {
    void operator()(nvmlGpmSample_t sample) const { GPUTAP_NVML(nvmlGpmSampleFree, sample); }
  };
  using Sample = std::unique_ptr<nvmlGpmSample_st, FreeSample>;

  void take_sample() {
    nvmlGpmSample_t handle = nullptr;
    result_ = is_supported_ ? GPUTAP_NVML(nvmlGpmSampleAlloc, &handle) : NVML_ERROR_NOT_SUPPORTED;
    Sample sample(handle);
    if (result_ == NVML_SUCCESS) result_ = GPUTAP_NVML(nvmlGpmSampleGet, device_, handle);
    if (result_ == NVML_SUCCESS) latest_ = std::move(sample);
    latest_ns_ = clock_ns();
  }

  nvmlDevice_t device_;
  bool is_supported_ = false;
  Sample latest_;
  uint64_t latest_ns_ = 0;
  nvmlReturn_t result_ = NVML_ERROR_NOT_SUPPORTED;
  nvmlGpmMetricsGet_t metrics_{};
};

}  // namespace gputap::modules
