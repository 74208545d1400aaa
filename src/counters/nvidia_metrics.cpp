#include "counters/nvidia_metrics.h"

#include <algorithm>
#include <array>

#include "counters/expression.h"
#if GPUTAP_HAS_CUDA
#include "counters/cupti_calls.h"
#endif

namespace gputap::counters {

bool adds_up(std::string_view nvidia_metric) {
  const std::string_view suffix = nvidia_metric.substr(nvidia_metric.rfind('.') + 1);
  return suffix == "sum" || suffix == "avg" || suffix == "min" || suffix == "max" ||
         suffix.starts_with("peak_sustained_");
}

bool counts_operations(std::string_view nvidia_metric) {
  return nvidia_metric.ends_with(".sum") && (nvidia_metric.starts_with("sm__sass_thread_inst_executed_op_") ||
                                             nvidia_metric.starts_with("sm__ops_path_tensor_"));
}

#if GPUTAP_HAS_CUDA

namespace {

// The largest chip of each architecture, which has every metric of the smaller ones.
std::string chip_of(const std::string& architecture) {
  constexpr std::array<std::pair<std::string_view, const char*>, 11> kChips{{{"sm_75", "TU102"},
                                                                             {"sm_80", "GA100"},
                                                                             {"sm_86", "GA102"},
                                                                             {"sm_87", "GA10B"},
                                                                             {"sm_89", "AD102"},
                                                                             {"sm_90", "GH100"},
                                                                             {"sm_100", "GB100"},
                                                                             {"sm_103", "GB110"},
                                                                             {"sm_110", "GB10B"},
                                                                             {"sm_120", "GB202"},
                                                                             {"sm_121", "GB20B"}}};
  for (const auto& [known, chip] : kChips) {
    if (known == architecture) return chip;
  }
  throw UsageError("gputap has counters for NVIDIA's sm_75 to sm_121, and not for " + architecture);
}

// By CUpti_MetricType.
constexpr std::array kUsualSuffixes{".sum", ".pct", ".avg.pct_of_peak_sustained_elapsed"};

}  // namespace

NvidiaMetrics::NvidiaMetrics(void* cupti, std::string chip, bool is_for_sampling) : cupti_(cupti) {
  if (cupti == nullptr)
    throw UsageError("NVIDIA's counters need libcupti; install the CUDA toolkit or set GPUTAP_CUPTI");
  if (is_nvidia(chip)) chip = chip_of(chip);
  const auto type = is_for_sampling ? CUPTI_PROFILER_TYPE_PM_SAMPLING : CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  host_ = GPUTAP_CUPTI(cupti_, cuptiProfilerHostInitialize, type, chip.c_str()).checked().pHostObject;
}

NvidiaMetrics::~NvidiaMetrics() { GPUTAP_CUPTI(cupti_, cuptiProfilerHostDeinitialize, host_); }

std::optional<Definition> NvidiaMetrics::find(std::string name) const {
  const auto base = GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetMetricProperties, host_,
                                 name.substr(0, name.find('.')).c_str());
  if (!base || base->metricType >= kUsualSuffixes.size()) return {};
  if (name.find('.') == std::string::npos) name += kUsualSuffixes[base->metricType];
  // The properties are also given for a name that is only begun, such as sm__throughput.avg.
  const auto suffixes = GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetSubMetrics, host_, base->metricType,
                                     name.substr(0, name.find('.')).c_str());
  const std::span known(suffixes->ppSubMetrics, suffixes ? suffixes->numOfSubmetrics : 0);
  if (std::count(known.begin(), known.end(), name.substr(name.find('.'))) == 0) return {};
  const auto metric = GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetMetricProperties, host_, name.c_str());
  if (!metric) return {};
  const auto text = [](const char* given) { return given != nullptr ? given : ""; };
  return Definition{name, text(metric->pDescription), text(metric->pDimUnit)};
}

std::vector<std::string> NvidiaMetrics::base_names() const {
  std::vector<std::string> names;
  for (const auto type : {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto list = GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetBaseMetrics, host_, type).checked();
    names.insert(names.end(), list.ppMetricNames, list.ppMetricNames + list.numMetrics);
  }
  return names;
}

std::vector<Definition> NvidiaMetrics::all() const {
  std::vector<Definition> definitions;
  for (const std::string& name : base_names()) {
    if (std::optional<Definition> definition = find(name)) definitions.push_back(std::move(*definition));
  }
  return definitions;
}

std::vector<std::string> NvidiaMetrics::names_like(const std::string& name) const {
  const std::string base = name.substr(0, name.find('.'));
  std::vector<std::string> names;
  if (const auto metric = GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetMetricProperties, host_, base.c_str())) {
    const auto list =
        GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetSubMetrics, host_, metric->metricType, base.c_str())
            .checked();
    for (const char* suffix : std::span(list.ppSubMetrics, list.numOfSubmetrics))
      names.push_back(base + suffix);
    return names;
  }
  names = base_names();
  for (std::string& each : names) each += name.substr(base.size());
  return names;
}

NvidiaMetrics::Schedule NvidiaMetrics::schedule(std::vector<const char*> names) const {
  // In one call, since each call begins a pass of its own.
  GPUTAP_CUPTI(cupti_, cuptiProfilerHostConfigAddMetrics, host_, names.data(), names.size()).checked();
  std::vector<uint8_t> image(
      GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetConfigImageSize, host_).checked().configImageSize);
  GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetConfigImage, host_, image.size(), image.data()).checked();
  const size_t passes =
      GPUTAP_CUPTI(cupti_, cuptiProfilerHostGetNumOfPasses, image.size(), image.data()).checked().numOfPasses;
  return {std::move(image), passes};
}

std::vector<double> NvidiaMetrics::evaluate(std::span<const uint8_t> image, size_t index,
                                            std::vector<const char*> names) const {
  std::vector<double> values(names.size());
  if (!GPUTAP_CUPTI(cupti_, cuptiProfilerHostEvaluateToGpuValues, host_, image.data(), image.size(), index,
                    names.data(), names.size(), values.data()))
    values.clear();
  return values;
}

#else

NvidiaMetrics::NvidiaMetrics(void* cupti, std::string /*chip*/, bool /*is_for_sampling*/) : cupti_(cupti) {
  throw UsageError("this gputap was built without CUDA");
}
NvidiaMetrics::~NvidiaMetrics() = default;
std::optional<Definition> NvidiaMetrics::find(std::string /*name*/) const { return {}; }
std::vector<Definition> NvidiaMetrics::all() const { return {}; }
std::vector<std::string> NvidiaMetrics::names_like(const std::string& /*name*/) const { return {}; }
NvidiaMetrics::Schedule NvidiaMetrics::schedule(std::vector<const char*> /*names*/) const { return {}; }

#endif

}  // namespace gputap::counters
