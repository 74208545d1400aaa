// The report's section on energy and the devices' state.

#include <fmt/core.h>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/text_table.h"
#include "report/report.h"

namespace gputap::report {
namespace {

using analysis::TelemetrySummary;

std::string or_dash(std::optional<double> value, std::string_view unit) {
  return value ? quantity_text(*value, unit) : "-";
}

std::vector<std::string> row_of(const TelemetrySummary& gpu, std::string title) {
  const analysis::FieldSummary* energy = gpu.energy();
  const std::optional<uint64_t> throttled = gpu.throttled_ns();
  return {energy != nullptr ? quantity_text(energy->total, "joules") : "-",
          energy != nullptr ? quantity_text(energy->mean(), "watts") : "-",
          or_dash(gpu.peak("power"), "watts"),
          or_dash(gpu.peak("memory_used"), "bytes"),
          throttled ? duration_text(*throttled) : "-",
          std::move(title)};
}

}  // namespace

std::string telemetry_section(const analysis::Summary& summary, size_t width, size_t top) {
  std::vector<TelemetrySummary> all = summary.telemetry;
  if (all.empty()) return {};
  const bool knows_use = std::ranges::any_of(all, &TelemetrySummary::is_used);
  const bool has_many_hosts = all.front().host != all.back().host;
  std::erase_if(all, [&](const TelemetrySummary& each) { return each.gpu && knows_use && !each.is_used; });
  TextTable gpus({"energy", "mean power", "peak power", "peak memory", "throttled", "device"});
  TextTable hosts({"mean CPU", "peak CPU", "peak memory", "host"});
  size_t gpu_count = 0;
  size_t host_count = 0;
  for (const TelemetrySummary& each : all) {
    const analysis::FieldSummary* cpu = each.find("host_cpu");
    if (each.gpu && gpu_count++ < top)
      gpus.add(row_of(each, fmt::format("{}GPU {}{}{}", has_many_hosts ? each.host + " " : "", *each.gpu,
                                        each.model.empty() ? "" : ": ", each.model)));
    if (!each.gpu && host_count++ < top)
      hosts.add({cpu != nullptr ? quantity_text(cpu->mean(), "ratio") : "-",
                 or_dash(each.peak("host_cpu"), "ratio"), or_dash(each.peak("host_memory_used"), "bytes"),
                 each.host});
  }
  const std::optional<double> joules = analysis::job_energy(summary.telemetry);
  std::string text =
      joules ? fmt::format("\nEnergy: {} ({:.3g} Wh) on {}{}\n", quantity_text(*joules, "joules"),
                           *joules / 3600, counted(gpu_count, "GPU"),
                           knows_use ? " that the job used" : ", whether the job used them or not")
             : "\nTelemetry\n";
  if (gpu_count != 0) text += gpus.render(width, truncate);
  if (host_count != 0) text += hosts.render(width, truncate);
  if (std::max(gpu_count, host_count) > top) text += "  and more; --top 0 shows all\n";
  return text;
}

}  // namespace gputap::report
