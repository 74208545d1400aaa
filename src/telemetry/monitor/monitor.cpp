#include "telemetry/monitor/monitor.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include "base/text/names.h"
#include "base/text/output/terminal.h"
#include "telemetry/monitor/views.h"

namespace gputap::telemetry {
namespace {

// Those that are named, and then for "all" the rest that some module has.
MonitorLayout layout_of(const Selection& selection, const Sampler& sampler) {
  std::vector<uint32_t> ids = selection.fields;
  if (!selection.is_users) std::erase_if(ids, [&](uint32_t id) { return !sampler.has_field(id); });
  if (std::erase(ids, kAllFields) != 0) {
    for (const auto& [place, route] : sampler.modules().routes()) {
      if (std::ranges::count(ids, place.first) == 0) ids.push_back(place.first);
    }
  }
  MonitorLayout layout;
  for (const uint32_t id : ids) layout.fields.push_back(&field_of(id));
  const auto has_field = [&](auto is_wanted) { return std::ranges::any_of(layout.fields, is_wanted); };
  for (uint32_t gpu = 0; gpu < sampler.modules().gpus().size(); ++gpu) {
    if (counters::holds(selection.gpus, gpu) &&
        has_field([](const Field* each) { return !each->is_of_host(); }))
      layout.devices.push_back(gpu);
  }
  if (layout.devices.empty() || has_field(&Field::is_of_host)) layout.devices.push_back(kHost);
  return layout;
}

void list_fields(const Sampler& sampler) {
  std::map<uint32_t, std::set<std::string>> modules;
  for (const Field& field : known_fields()) modules[field.id];
  for (const auto& [place, route] : sampler.modules().routes())
    modules[place.first].insert(route.module->name);
  std::string text = fmt::format("{:>5}  {:<20} {:<17} {:<34} {:<14} {}\n", "id", "name", "unit",
                                 "RDC's name", "module", "");
  for (const auto& [id, names] : modules) {
    const Field& field = field_of(id);
    std::string owners;
    for (const std::string& name : names) owners += (owners.empty() ? "" : ",") + printable(name);
    text += fmt::format("{:>5}  {:<20} {:<17} {:<34} {:<14} {}\n", id, field.name,
                        field.unit.empty() ? "-" : field.unit,
                        field.rdc_name.empty() ? "-" : "RDC_FI_" + std::string(field.rdc_name),
                        !owners.empty()         ? owners
                        : sampler.has_field(id) ? "gputap"
                                                : "-",
                        field.description);
  }
  print(text);
}

// It draws over the last frame and changes no mode, so there is nothing to restore after Ctrl-C.
void draw(std::vector<std::string> lines, const std::vector<std::string>& warnings, bool is_first) {
  if (!warnings.empty()) lines.emplace_back();
  for (const std::string& warning : warnings) lines.push_back(truncate(printable(warning), page_width()));
  if (winsize size{};
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 && lines.size() >= size.ws_row) {
    lines.resize(size.ws_row - 1U);
    lines.back() = "and more; choose with -e and -i";
  }
  std::string frame = is_first ? "\x1b[2J\x1b[H" : "\x1b[H";
  for (const std::string& line : lines) frame += "\x1b[K" + line + "\n";
  print(frame + "\x1b[J");
}

}  // namespace

void monitor(const MonitorOptions& options, const std::filesystem::path& library_folder) {
  const Selection& selection = options.selection;
  const bool is_live =
      !options.is_json && !options.lists && isatty(STDOUT_FILENO) != 0 && environment_value("TERM") != "dumb";
  std::vector<std::string> warnings;
  Sampler sampler({library_folder, options.module_files, selection.needs_counters() || options.lists},
                  [&](std::string_view text) {
                    tell(text);
                    warnings.emplace_back(text);
                  });
  if (options.lists) return list_fields(sampler);
  sampler.check(selection);
  sampler.watch(selection);
  LiveTable table;
  uint64_t next_ns = clock_ns();
  std::string header;
  for (uint64_t count = 0; options.count == 0 || count < options.count; ++count) {
    sleep_ns(next_ns - std::min(next_ns, clock_ns()));
    const uint64_t delay_ns = options.delay_ms * kMillisecond;
    // After a stall it does not catch up.
    next_ns = std::max(next_ns + delay_ns, clock_ns() + delay_ns / 2);
    const Round round = sampler.sample();
    const MonitorLayout layout = layout_of(selection, sampler);
    if (options.is_json) {
      print(monitor_json(layout, round, sampler.modules().gpus()));
    } else if (is_live) {
      draw(table.lines(layout, round, sampler.modules().gpus(), page_width()), warnings, count == 0);
    } else {
      // Again only where a module that started late has brought new fields.
      if (const std::string now = plain_header(layout, options.has_times); std::exchange(header, now) != now)
        print(now);
      print(plain_rows(layout, round, options.has_times));
    }
  }
}

}  // namespace gputap::telemetry
