// Scripts rely on these keys. Add to them; never rename or remove one.

#include <nlohmann/json.hpp>

#include "telemetry/monitor/views.h"

namespace gputap::telemetry {
namespace {

nlohmann::ordered_json json_of(const Reading& reading) {
  if (!reading.is_number()) return std::get<std::string>(reading.value);
  const double value = reading.in_base_unit();
  if (value == std::trunc(value) && std::abs(value) < 0x1p53) return static_cast<int64_t>(value);
  return value;
}

}  // namespace

std::string monitor_json(const MonitorLayout& layout, const Round& round, const std::vector<Gpu>& gpus) {
  using Object = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Object() : Object(text); };
  Object line{{"time_ms", clock_ns(CLOCK_REALTIME) / kMillisecond},
              {"gpus", Object::array()},
              {"host", Object::object()}};
  for (const uint32_t device : layout.devices) {
    const bool is_host = device == kHost;
    Object values = Object::object();
    if (!is_host)
      values = {
          {"index", device}, {"name", or_null(gpus[device].name)}, {"uuid", or_null(gpus[device].uuid)}};
    for (const Field* field : layout.fields) {
      if (field->is_of_host() != is_host) continue;
      Object& value = values[std::string(field->name)];
      for (const Reading& each : readings_of(round, *field, device))
        (field->key.empty() ? value : value[std::to_string(each.key)]) = json_of(each);
    }
    (is_host ? line["host"] : line["gpus"].emplace_back()) = std::move(values);
  }
  return line.dump(-1, ' ', false, Object::error_handler_t::replace) + "\n";
}

}  // namespace gputap::telemetry
