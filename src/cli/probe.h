// Asks the machine's runtimes about themselves, by recording a small program that starts each of them.
// That tries the real way in, and keeps a driver that crashes or hangs out of this process.
#pragma once

#include <string>

#include "analysis/summary.h"

namespace gputap::cli {

struct ProbeResult {
  analysis::Summary summary;

  std::vector<analysis::DeviceDescription> agents(Backend backend) const;
  // What the probe found wrong with a runtime, or empty.
  std::string failure(Backend backend) const { return failure(name_of(backend)); }
  std::string failure(std::string_view topic) const;
  std::string property(const std::string& key) const;
};

// With a program, only the runtimes that have counters, and with the libcupti that it would use.
ProbeResult probe_machine(const std::string& counted_program = {});

}  // namespace gputap::cli
