#include "api/counter_filter.h"

#include <cmath>

#include "api/error.h"
#include "api/public_records.h"
#include "api/runtimes.h"

namespace gputap::api {
namespace {

counters::Choice choice_of(const gputap_filter_t& given) {
  counters::Choice choice{.kernel = given.kernels != nullptr ? given.kernels : ""};
  for (const uint32_t device : std::span(given.devices, given.device_count))
    choice.gpus.emplace_back(device, device);
  choice.dispatches = {{given.first_dispatch, given.last_dispatch != 0 ? given.last_dispatch : UINT64_MAX}};
  return choice;
}

counters::Plans plans_for(const gputap_filter_t& given, const counters::Choice& choice) {
  require(given.counters != nullptr, "this kind needs `counters`");
  std::set<std::string> architectures;
  for (size_t at = 0; const agent::KnownAgent* device = agent::known_agent(at); ++at) {
    if (can_count_on(device->record.backend) && counters::holds(choice.gpus, device->record.index))
      architectures.insert(device->architecture);
  }
  require(!architectures.empty(),
          "counters need an NVIDIA GPU, or an AMD one that was not in use before gputap_initialize",
          GPUTAP_ERROR_NOT_FOUND);
  counters::Sources sources{.cupti = cupti_library(),
                            .is_for_sampling = (given.kinds & GPUTAP_KIND_SAMPLE) != 0};
  if (given.metrics_file != nullptr) sources.files = {given.metrics_file};
  counters::Plans plans(architectures, counters::split_names(given.counters), sources);
  if (plans.runs() > 1) {
    throw counters::Refusal("these counters need " + std::to_string(plans.runs()) +
                            " passes on an AMD GPU, and a session has one; split them");
  }
  for (const std::string& warning : plans.warnings()) agent::remember_notice(warning);
  return plans;
}

}  // namespace

CounterFilter::CounterFilter(const gputap_filter_t& given)
    : kind_(given.kinds & (GPUTAP_KIND_COUNTER | GPUTAP_KIND_SAMPLE)),
      choice_(choice_of(given)),
      sample_interval_ns_(kind_ != GPUTAP_KIND_SAMPLE     ? 0
                          : given.sample_interval_ns != 0 ? given.sample_interval_ns
                                                          : counters::kUsualSampleInterval),
      plans_(plans_for(given, choice_)) {
  require(kind_ == GPUTAP_KIND_COUNTER || kind_ == GPUTAP_KIND_SAMPLE,
          "the hardware counts dispatches or samples, not both at once");
  require(sample_interval_ns_ == 0 || counters::is_sample_interval(sample_interval_ns_),
          "`sample_interval_ns` is not from 100 us to 1 s");
}

std::shared_ptr<agent::Counting> CounterFilter::make_counting() const {
  return std::make_shared<agent::Counting>(plans_.request(0, choice_, sample_interval_ns_));
}

void CounterFilter::deliver(gputap_counter_t record, const agent::KnownAgent& device,
                            std::span<const counters::Reading> readings, Buffer& buffer) const {
  const counters::Plan* plan = plans_.find(device.architecture);
  if (plan == nullptr || record.header.kind != kind_) return;
  const std::vector<counters::Quantity> values =
      plan->evaluate(readings, device.record, record.header.end_ns - record.header.begin_ns);
  for (size_t at = 0; at < values.size(); ++at) {
    if (std::isnan(values[at].value)) continue;
    record.name = lasting_text(plan->metrics()[at].name);
    record.unit = lasting_text(plan->metrics()[at].unit);
    record.value = values[at].value;
    record.weight = values[at].weight;
    buffer.add(record.header);
  }
}

}  // namespace gputap::api
