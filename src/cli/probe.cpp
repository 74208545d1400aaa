#include "cli/probe.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include "cli/child.h"
#include "counters/cupti_search.h"
#include "record/recorder.h"

namespace gputap::cli {

std::vector<analysis::DeviceDescription> ProbeResult::agents(Backend backend) const {
  std::vector<analysis::DeviceDescription> found = summary.agents;
  std::erase_if(found, [&](const auto& agent) { return agent.record.backend != backend; });
  return found;
}

std::string ProbeResult::failure(std::string_view topic) const {
  for (const analysis::Group& mark : summary.marks) {
    if (const std::string prefix = fmt::format("{}: ", topic); mark.name.starts_with(prefix)) {
      return mark.name.substr(prefix.size());
    }
  }
  return {};
}

std::string ProbeResult::property(const std::string& key) const {
  for (const analysis::ProcessSummary& process : summary.processes) {
    if (const auto found = process.properties.find(key); found != process.properties.end())
      return found->second;
  }
  return {};
}

ProbeResult probe_machine(const std::string& counted_program) {
  UniqueFd trace(memfd_create("gputap-probe", MFD_CLOEXEC));
  if (!trace) throw_errno("cannot create a file in memory");
  record::RecordOptions options{.command = {record::library_folder() / "gputap-probe"}, .linger_ns = 0};
  if (!counted_program.empty()) {
    options.command.emplace_back("--no-opencl");
    options.environment[counters::kProgramVariable] = counted_program;
  }
  // In a child, since a recorder would take Ctrl-C for the probe's, and this process would go on.
  const bool has_run = succeeds_in_child("the device probe", [&] {
    const auto ignore = [](std::string_view /*message*/) {};
    record::Recorder recorder(options, ignore, ignore);
    recorder.start(trace.duplicate(), {});
    recorder.finish();
  });
  if (!has_run) throw std::runtime_error("cannot find out which devices there are");
  store::TraceFile file(std::move(trace), "the device probe");
  return {analysis::summarise({&file, 1})};
}

}  // namespace gputap::cli
