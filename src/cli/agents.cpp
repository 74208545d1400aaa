#include <fmt/core.h>

#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "record/setup/probe.h"
#include "report/report.h"

namespace gputap::cli {
namespace {

std::string describe(const analysis::DeviceDescription& agent) {
  std::string text = printable(report::device_title(agent)) + "\n";
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<19}{}\n", label, printable(value));
  };
  const auto number = [](Maybe32 value, std::string_view unit = "") {
    return value ? count_text(*value).append(unit) : "";
  };
  const auto bytes = [](Maybe64 value) { return value ? bytes_text(*value) : ""; };
  const Device& record = agent.record;
  add("kind", std::string(name_of(record.kind)));
  add("vendor", agent.vendor);
  add("architecture", agent.architecture);
  add("driver", agent.driver);
  add("identity", agent.identity);
  add("compute units", number(record.compute_units));
  add("clock", number(record.clock_mhz, " MHz"));
  add("wave size", number(record.wave_size));
  add("largest workgroup", number(record.max_workgroup_size));
  add("LDS per workgroup", bytes(record.lds_bytes));
  add("cache", bytes(record.cache_bytes));
  add("memory", bytes(record.memory_bytes));
  return text;
}

}  // namespace

int run_agents(bool is_json) {
  record::ProbeResult probe = record::probe_machine();
  const analysis::Summary summary = analysis::summarise({&probe.trace, 1});
  for (const std::string& message : summary.problems) tell(message);
  for (const std::string& message : summary.notices) tell(message);
  if (summary.agents.empty()) tell("found no device; `gputap doctor` says why");
  std::string text;
  for (const analysis::DeviceDescription& agent : summary.agents)
    text += (text.empty() ? "" : "\n") + describe(agent);
  print(is_json ? report::agents_json(summary.agents) : text);
  return 0;
}

}  // namespace gputap::cli
