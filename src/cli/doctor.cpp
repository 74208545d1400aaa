#include <fmt/core.h>

#include <utility>

#include "base/system.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "record/setup/checkups.h"
#include "report/report.h"

namespace gputap::cli {

int run_doctor() {
  record::ProbeResult probe = record::probe_machine();
  const analysis::Summary summary = analysis::summarise({&probe.trace, 1});
  std::string text = fmt::format("gputap {} on {} can record:\n\n", GPUTAP_VERSION, host_name());
  for (record::Checkup& checkup : record::check_machine(probe)) {
    for (const analysis::DeviceDescription& device : summary.agents) {
      if (device.record.backend == checkup.backend) checkup.lines.push_back(report::device_title(device));
    }
    std::string label = fmt::format("  {:<10}{:<5}", checkup.topic, checkup.works ? "yes" : "no");
    for (const std::string& line : checkup.lines) {
      if (!line.empty())
        text += std::exchange(label, std::string(label.size(), ' ')) + printable(line) + "\n";
    }
  }
  for (const std::string& problem : summary.problems)
    text += "\nA driver crashed or hung: " + printable(problem) + "\n";
  print(text);
  return 0;
}

}  // namespace gputap::cli
