#include "record/setup/probe.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "counters/cupti_search.h"
#include "record/recorder.h"
#include "record/setup/child.h"
#include "store/block_reader.h"

namespace gputap::record {

ProbeResult::ProbeResult(store::TraceFile recorded) : trace(std::move(recorded)) {
  store::BlockReader reader;
  reader.read_all(
      trace, store::BlockKind::kMetadata,
      Overloaded{
          [&](const Device& device) { devices.push_back(device); },
          [&](const Notice& notice) { notices.emplace_back(trace.text(notice.text)); },
          [&](const Property& each) { properties_.emplace(trace.text(each.key), trace.text(each.value)); },
      });
  reader.read_all(trace, store::BlockKind::kEvents, [&](const Range& mark) {
    const std::string_view text = trace.text(mark.name);
    if (const size_t colon = text.find(": "); colon != std::string_view::npos)
      failures_.emplace(text.substr(0, colon), text.substr(colon + 2));
  });
}

bool ProbeResult::has_device(Backend backend) const {
  return std::ranges::count(devices, backend, &Device::backend) != 0;
}

std::string ProbeResult::value_in(const Texts& texts, std::string_view key) {
  const auto found = texts.find(key);
  return found != texts.end() ? found->second : std::string();
}

ProbeResult probe_machine(const std::string& counted_program) {
  UniqueFd trace(memfd_create("gputap-probe", MFD_CLOEXEC));
  if (!trace) throw_errno("cannot create a file in memory");
  RecordOptions options{.command = {library_folder() / "gputap-probe"}, .linger_ns = 0};
  if (!counted_program.empty()) {
    options.command.emplace_back("--no-opencl");
    options.environment[counters::kProgramVariable] = counted_program;
  }
  // In a child, since a recorder would take Ctrl-C for the probe's, and this process would go on.
  const bool has_run = succeeds_in_child("the device probe", [&] {
    const auto ignore = [](std::string_view /*message*/) {};
    Recorder recorder(options, ignore, ignore);
    recorder.start(trace.duplicate(), {});
    recorder.finish();
  });
  if (!has_run) throw std::runtime_error("cannot find out which devices there are");
  return ProbeResult(store::TraceFile(std::move(trace), "the device probe"));
}

}  // namespace gputap::record
