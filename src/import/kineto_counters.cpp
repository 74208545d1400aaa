#include "import/kineto_counters.h"

#include <fmt/core.h>

namespace gputap::formats {
namespace {

void for_each_number(const ChromeEvent& event, const auto& visit) {
  event.arguments().for_each_member([&](std::string_view name, const JsonValue& value) {
    if (value.kind != JsonValue::Kind::kNumber) return;
    if (const std::optional<double> number = parse_real(value.text, false)) visit(name, *number);
  });
}

}  // namespace

void KinetoCounters::add_range(const ChromeEvent& event) {
  CountedKernel kernel{trace_.intern(event.name), event.pid()};
  for_each_number(event, [&](std::string_view name, double value) {
    if (name != "External id" && name != "Ev Idx") kernel.values.emplace_back(trace_.intern(name), value);
  });
  ranges_.push_back(std::move(kernel));
}

void KinetoCounters::add_sample(const ChromeEvent& event, Backend backend) {
  const int64_t time_ns = parse_microseconds(event.begin);
  for_each_number(event, [&](std::string_view key, double value) {
    const std::string name =
        key.empty() || key == event.name ? std::string(event.name) : fmt::format("{} {}", event.name, key);
    CounterSample sample{.value = value,
                         .weight = 1,
                         .process = 1,
                         .agent = event.pid(),
                         .name = trace_.intern(name),
                         .backend = backend};
    trace_.set_times(sample, name, time_ns, time_ns);
    trace_.add(sample);
  });
}

void KinetoCounters::finish(uint64_t timed_kernels) {
  for (uint64_t id = timed_kernels; const CountedKernel& kernel : ranges_) {
    ++id;
    if (timed_kernels == 0)
      trace_.add(Dispatch{
          .id = id, .process = 1, .agent = kernel.device, .name = kernel.name, .backend = Backend::kCuda});
    for (const auto& [name, value] : kernel.values)
      trace_.add(Counter{{}, {}, id, value, 1, kernel.device, kernel.name, name, Backend::kCuda});
  }
}

}  // namespace gputap::formats
