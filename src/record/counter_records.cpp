#include "record/counter_records.h"

#include <fmt/core.h>

#include <cmath>

namespace gputap::record {

StringId CounterRecords::announce(const counters::Metric& metric) {
  StringId& name = names_[&metric];
  if (!name) {
    const auto text = [&](const std::string& words) {
      return words.empty() ? StringId{} : out_.intern(words);
    };
    name = text(metric.name);
    out_.add_always(CounterInfo{name, text(metric.unit), text(metric.description)});
  }
  return name;
}

void CounterRecords::write(const Counted& counted) {
  using counters::Dimension;
  const Dispatch& dispatch = counted.dispatch;
  const std::vector<counters::Quantity> values =
      counted.plan->evaluate(counted.readings, counted.agent, duration_of(dispatch));
  for (size_t at = 0; at < values.size(); ++at) {
    const counters::Metric& metric = counted.plan->metrics()[at];
    // Also one that is absent, so that columns come in the order that was asked for.
    const StringId name = announce(metric);
    if (metric.last_run != run_ || std::isnan(values[at].value) ||
        !plans_.shares().has(metric, counted.agent.index, counted.turn))
      continue;
    out_.add_always(Counter{dispatch.begin, dispatch.end, dispatch.id, values[at].value, dispatch.process,
                            dispatch.agent, dispatch.name, name, dispatch.backend, values[at].weight});
    for (const counters::Reading& reading : counted.readings) {
      if (reading.counter != metric.counter) continue;
      const auto index = [&](Dimension dimension) {
        return counters::index_in(reading.place, mask_of(dimension));
      };
      out_.add_always(
          CounterInstance{dispatch.begin, dispatch.end, dispatch.id, reading.value, dispatch.process, name,
                          index(Dimension::kXcc), index(Dimension::kInstance), index(Dimension::kEngine),
                          index(Dimension::kArray), index(Dimension::kWorkgroupProcessor), dispatch.backend});
    }
  }
}

void CounterRecords::add(const Dispatch& dispatch, std::vector<counters::Reading> readings) {
  const Device agent = out_.device_of(dispatch.process, dispatch.backend, dispatch.agent);
  const counters::Plan* plan = plans_.find(out_.text(agent.architecture));
  constexpr size_t kMaxEarly = 4096;
  if (!agent.architecture && before_their_device_.size() < kMaxEarly)
    return before_their_device_.push_back({.dispatch = dispatch, .readings = std::move(readings)});
  if (plan == nullptr || run_ >= plan->runs().size()) return;
  has_readings_ = true;
  if (run_ == 0) {
    Counted counted{dispatch, agent, plan, std::move(readings), turns_[{dispatch.process, agent.index}]++};
    write(counted);
    if (plan->runs().size() > 1) waiting_[keys_.of(dispatch, out_)].dispatches.push_back(std::move(counted));
    return;
  }
  const auto alike = waiting_.find(keys_.of(dispatch, out_));
  if (alike == waiting_.end() || alike->second.seen_again == alike->second.dispatches.size()) {
    if (surplus_++ == 0) first_surplus_ = dispatch.name;
    return;
  }
  Counted& first = alike->second.dispatches[alike->second.seen_again++];
  first.readings.insert(first.readings.end(), readings.begin(), readings.end());
  write(first);
}

void CounterRecords::add(uint32_t process, const wire::SampleEnd& sample,
                         std::span<const counters::Reading> readings) {
  const Device agent = out_.device_of(process, sample.backend, sample.agent);
  const counters::Plan* plan = plans_.find(out_.text(agent.architecture));
  if (plan == nullptr || readings.empty() || !sample.begin || sample.end.value <= sample.begin.value) return;
  has_readings_ = true;
  const std::vector<counters::Quantity> values = plan->evaluate(readings, agent, duration_of(sample));
  for (size_t at = 0; at < values.size(); ++at) {
    const StringId name = announce(plan->metrics()[at]);
    is_sampled_[plan->metrics()[at].name] |= !std::isnan(values[at].value);
    if (!std::isnan(values[at].value) && plans_.shares().has(plan->metrics()[at], agent.index, 0))
      out_.add(CounterSample{sample.begin, sample.end, values[at].value, values[at].weight, process,
                             sample.agent, name, sample.backend});
  }
}

void CounterRecords::on_device() {
  for (Counted& early : std::exchange(before_their_device_, {}))
    add(early.dispatch, std::move(early.readings));
}

void CounterRecords::end_sampling() {
  if (!has_readings_) {
    out_.add_notice(
        0,
        "no counter was sampled. Sampling begins at the first CUDA or HSA kernel on a chosen GPU, and "
        "needs one whole --sample-interval after it");
  }
  for (const auto& [name, has_value] : is_sampled_) {
    if (!has_value)
      out_.add_notice(
          0, name + " has no sample: this GPU gave no value for one of its counters, or it divides by zero");
  }
}

void CounterRecords::end_run() {
  uint64_t missing = 0;
  StringId example = first_surplus_;
  for (auto& [key, alike] : waiting_) {
    const Counted& first = alike.dispatches[0];
    if (run_ != 0 && run_ < first.plan->runs().size() && alike.seen_again < alike.dispatches.size()) {
      if (missing == 0) example = first.dispatch.name;
      missing += alike.dispatches.size() - alike.seen_again;
    }
    alike.seen_again = 0;
  }
  if (missing != 0 || surplus_ != 0) {
    out_.add_notice(0, fmt::format("run {} launched other kernels than run 1: {} were missing and {} were "
                                   "new, such as {:.200}. The missing ones lack that run's counters",
                                   run_ + 1, missing, surplus_, out_.text(example)));
  }
  ++run_;
  before_their_device_.clear();
  keys_ = {};
  surplus_ = 0;
}

}  // namespace gputap::record
