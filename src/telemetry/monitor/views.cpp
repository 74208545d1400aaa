#include "telemetry/monitor/views.h"

#include <fmt/core.h>

#include <cmath>

#include "base/overloaded.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "telemetry/exposition.h"

namespace gputap::telemetry {
namespace {

constexpr size_t kHistory = 10;
constexpr size_t kValueWidth = 10;

std::string device_name(uint32_t device) { return device == kHost ? "host" : std::to_string(device); }

// A value that fills its column still gets a blank after it.
std::string column(std::string_view text) { return fmt::format("{:<19} ", text); }

std::string plain_value(const Reading& reading) {
  const std::string key = reading.field->key.empty() ? "" : fmt::format("{}:", reading.key);
  return key + std::visit(Overloaded{[](int64_t number) { return std::to_string(number); },
                                     [&](double number) {
                                       return fmt::format("{:.{}f}", number, key.empty() ? 3 : 0);
                                     },
                                     [](const std::string& text) { return printable(text); }},
                          reading.value);
}

std::string time_of_day() {
  const uint64_t now = clock_ns(CLOCK_REALTIME);
  const auto seconds = static_cast<time_t>(now / kSecond);
  tm local{};
  std::array<char, 32> text{};
  (void)std::strftime(text.data(), text.size(), "%FT%T", localtime_r(&seconds, &local));
  return fmt::format("{}.{:03}", text.data(), now % kSecond / kMillisecond);
}

std::string value_text(const Reading& reading) {
  return reading.is_number() ? quantity_text(reading.in_base_unit(), reading.field->unit)
                             : printable(std::get<std::string>(reading.value));
}

void add_keyed_lines(const MonitorLayout& layout, const Round& round, std::vector<std::string>& lines) {
  for (const Field* field : layout.fields) {
    bool is_first = true;
    for (const uint32_t device : field->key.empty() ? std::vector<uint32_t>() : layout.devices) {
      for (const Reading& each : readings_of(round, *field, device)) {
        if (std::exchange(is_first, false))
          lines.insert(lines.end(),
                       {"", fmt::format("{:<4}  {:>{}}  {}", "GPU", field->key, kValueWidth, field->name)});
        lines.push_back(fmt::format("{:<4}  {:>{}}  {:<{}}  {}", device, each.key, kValueWidth,
                                    value_text(each), kValueWidth,
                                    field->key == "pid" ? printable(command_of(each.key)) : ""));
      }
    }
  }
}

}  // namespace

std::span<const Reading> readings_of(const Round& round, const Field& field, uint32_t device) {
  const auto place = [](const Reading& each) { return std::pair(each.field->id, each.gpu); };
  return {std::ranges::lower_bound(round.readings, std::pair(field.id, device), {}, place),
          std::ranges::upper_bound(round.readings, std::pair(field.id, device), {}, place)};
}

std::string plain_header(const MonitorLayout& layout, bool has_times) {
  std::string line = has_times ? fmt::format("GPU\t{:<27}", "TIMESTAMP") : "GPU\t";
  for (const Field* field : layout.fields) {
    std::string label(field->rdc_label.empty() ? field->name : field->rdc_label);
    for (char& letter : label) letter = static_cast<char>(std::toupper(letter));
    line += column(label);
  }
  return line + "\n";
}

std::string plain_rows(const MonitorLayout& layout, const Round& round, bool has_times) {
  std::string text;
  for (const uint32_t device : layout.devices) {
    text += device_name(device) + "\t" + (has_times ? fmt::format("{:<27}", time_of_day()) : "");
    for (const Field* field : layout.fields) {
      std::string values;
      // rdci gives the count in each GPU's row.
      for (const Reading& each :
           readings_of(round, *field, field->id == GPUTAP_FIELD_GPU_COUNT ? kHost : device))
        values += (values.empty() ? "" : ",") + plain_value(each);
      text += column(values.empty() ? "N/A" : values);
    }
    text += "\n";
  }
  return text;
}

std::string LiveTable::cell(const Field& field, uint32_t device, const Round& round) {
  const std::span<const Reading> now = readings_of(round, field, device);
  const std::string value = now.empty() ? "-" : value_text(now[0]);
  if (!now.empty() && !now[0].is_number()) {
    const std::string text = truncate(value, kValueWidth + kHistory + 1);
    return fmt::format("{:<{}}", text, kValueWidth + kHistory + 1);
  }
  std::deque<double>& history = histories_.try_emplace({field.id, device}, kHistory, NAN).first->second;
  history.pop_front();
  history.push_back(now.empty() ? NAN : now[0].in_base_unit());
  double peak = field.unit == "ratio" ? 1 : 0;
  for (const double each : history) peak = std::fmax(peak, each);
  std::string course;
  for (const double each : history) course += std::isnan(each) ? " " : bar_of(each, peak);
  return fmt::format("{:>{}} {}", value, kValueWidth, course);
}

std::vector<std::string> LiveTable::lines(const MonitorLayout& layout, const Round& round,
                                          const std::vector<Gpu>& gpus, size_t width) {
  constexpr size_t kCellWidth = kValueWidth + kHistory + 3;
  const size_t per_table = std::max<size_t>(1, (width - std::min<size_t>(width, 4)) / kCellWidth);
  std::vector<std::string> lines{
      truncate(printable(host_name()) + "  " + time_of_day().substr(11, 8), width)};
  std::map<std::string, std::string> models;
  for (const uint32_t device : layout.devices) {
    if (device != kHost) models[gpus[device].name] += fmt::format(" {}", device);
  }
  for (const auto& [model, numbers] : models) {
    if (!model.empty()) lines.push_back(truncate(fmt::format("GPU{}: {}", numbers, printable(model)), width));
  }
  for (const bool is_of_host : {false, true}) {
    std::vector<const Field*> fields = layout.fields;
    std::erase_if(fields,
                  [&](const Field* each) { return each->is_of_host() != is_of_host || !each->key.empty(); });
    std::vector<uint32_t> devices = layout.devices;
    std::erase_if(devices, [&](uint32_t each) { return (each == kHost) != is_of_host; });
    for (size_t first = 0; first < fields.size() && !devices.empty(); first += per_table) {
      const auto shown = std::span(fields).subspan(first, std::min(per_table, fields.size() - first));
      lines.insert(lines.end(), {"", is_of_host ? "    " : "GPU "});
      for (const Field* field : shown) lines.back() += fmt::format("  {:<{}}", field->name, kCellWidth - 2);
      for (const uint32_t device : devices) {
        lines.push_back(fmt::format("{:<4}", device_name(device)));
        for (const Field* field : shown) lines.back() += "  " + cell(*field, device, round);
      }
    }
  }
  add_keyed_lines(layout, round, lines);
  return lines;
}

}  // namespace gputap::telemetry
