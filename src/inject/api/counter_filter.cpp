#include "inject/api/counter_filter.h"

#include <bit>
#include <cmath>

#include "counters/thread_trace_plan.h"
#include "inject/api/error.h"
#include "inject/api/public_records.h"
#include "inject/api/runtimes.h"

namespace gputap::api {
namespace {

counters::Choice choice_of(const gputap_filter_t& given, const FilterExtras& extras) {
  if (extras.request != nullptr) return counters::request_from_text(extras.request).choice;
  counters::Choice choice{.kernel = given.kernels != nullptr ? given.kernels : ""};
  for (const uint32_t device : std::span(given.devices, given.device_count))
    choice.gpus.emplace_back(device, device);
  choice.dispatches = {{given.first_dispatch, given.last_dispatch != 0 ? given.last_dispatch : UINT64_MAX}};
  return choice;
}

std::set<std::string> architectures_of(const counters::Choice& choice) {
  std::set<std::string> architectures;
  for (size_t at = 0; const inject::KnownDevice* device = inject::known_device(at); ++at) {
    if (can_count_on(device->record.backend) && counters::holds(choice.gpus, device->record.index))
      architectures.insert(device->architecture);
  }
  return architectures;
}

counters::Sources sources_of(const gputap_filter_t& given) {
  counters::Sources sources{.cupti = cupti_library(),
                            .is_for_sampling = (given.kinds & GPUTAP_KIND_SAMPLE) != 0};
  if (given.metrics_file != nullptr) sources.files = {given.metrics_file};
  return sources;
}

counters::Plans plans_for(const gputap_filter_t& given, const counters::Choice& choice) {
  require(given.counters != nullptr, "this kind needs `counters`");
  const std::set<std::string> architectures = architectures_of(choice);
  require(!architectures.empty(),
          "counters need an NVIDIA GPU, or an AMD one that was not in use before gputap_initialize",
          GPUTAP_ERROR_NOT_FOUND);
  counters::Plans plans(architectures, counters::split_names(given.counters), sources_of(given));
  if (plans.runs() > 1) {
    throw counters::UsageError("these counters need " + std::to_string(plans.runs()) +
                               " passes on an AMD GPU, and a session has one; split them");
  }
  for (const std::string& warning : plans.warnings()) inject::remember_notice(warning);
  return plans;
}

counters::Request thread_trace_request(const gputap_filter_t& given, const FilterExtras& extras) {
  if (extras.request != nullptr) return counters::request_from_text(extras.request);
  counters::Request request{choice_of(given, extras)};
  std::set<std::string> architectures = architectures_of(request.choice);
  std::erase_if(architectures, counters::is_nvidia);
  require(!architectures.empty(),
          "a session's thread trace needs an AMD GPU that was not in use before gputap_initialize",
          GPUTAP_ERROR_NOT_FOUND);
  counters::Inspecting& settings = request.inspecting;
  settings.level = counters::Inspecting::kWaves;
  settings.target_unit = given.target_compute_unit;
  settings.counter_period = given.counter_period;
  settings.counter_mask = extras.counter_mask;
  settings.only_occupancy = extras.only_occupancy;
  if (given.trace_buffer_bytes != 0) settings.buffer_bytes = given.trace_buffer_bytes;
  if (given.shader_engine_mask != 0) settings.engine_mask = given.shader_engine_mask;
  if (given.simd_selection != 0) settings.simd_mask = given.simd_selection;
  counters::plan_thread_trace(request, architectures,
                              counters::split_names(given.counters != nullptr ? given.counters : ""),
                              sources_of(given));
  return request;
}

}  // namespace

CounterFilter::CounterFilter(const gputap_filter_t& given, const FilterExtras& extras)
    : kind_(given.kinds & kHardwareKinds), most_dispatches_(extras.most_dispatches) {
  require(std::has_single_bit(kind_),
          "the hardware serves one of counters, samples and thread traces at a time");
  if (kind_ == GPUTAP_KIND_THREAD_TRACE) {
    request_ = thread_trace_request(given, extras);
    return;
  }
  const uint64_t interval_ns = kind_ != GPUTAP_KIND_SAMPLE     ? 0
                               : given.sample_interval_ns != 0 ? given.sample_interval_ns
                                                               : counters::kUsualSampleInterval;
  require(interval_ns == 0 || counters::is_sample_interval(interval_ns),
          "`sample_interval_ns` is not from 100 us to 1 s");
  const counters::Choice choice = choice_of(given, extras);
  request_ = plans_.emplace(plans_for(given, choice)).request(0, choice, interval_ns);
}

std::shared_ptr<inject::Counting> CounterFilter::make_counting() const {
  return std::make_shared<inject::Counting>(request_, most_dispatches_);
}

std::vector<uint32_t> CounterFilter::amd_nodes() const {
  std::vector<uint32_t> nodes;
  for (size_t at = 0; const inject::KnownDevice* device = inject::known_device(at); ++at) {
    if (device->record.node && counters::holds(request_.choice.gpus, device->record.index))
      nodes.push_back(*device->record.node);
  }
  return nodes;
}

void CounterFilter::deliver(gputap_counter_t record, const inject::KnownDevice& device,
                            std::span<const counters::Reading> readings, Buffer& buffer) const {
  const counters::Plan* plan = plans_ ? plans_->find(device.architecture) : nullptr;
  if (plan == nullptr || record.header.kind != kind_) return;
  const std::vector<counters::Quantity> values =
      plan->evaluate(readings, device.record, record.header.end_ns - record.header.begin_ns);
  for (size_t at = 0; at < values.size(); ++at) {
    if (std::isnan(values[at].value) && !buffer.is_direct()) continue;
    record.name = lasting_text(plan->metrics()[at].name);
    record.unit = lasting_text(plan->metrics()[at].unit);
    record.value = values[at].value;
    record.weight = values[at].weight;
    buffer.add(record.header);
  }
}

}  // namespace gputap::api
