// Asks the machine's runtimes about themselves, by recording a small program that starts each of them.
// That tries the real way in, and keeps a driver that crashes or hangs out of this process.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schema/records.h"
#include "store/trace_file.h"

namespace gputap::record {

class ProbeResult {
 public:
  explicit ProbeResult(store::TraceFile recorded);

  bool has_device(Backend backend) const;
  // What the probe found wrong with a runtime, or empty.
  std::string failure(Backend backend) const { return failure(name_of(backend)); }
  std::string failure(std::string_view topic) const { return value_in(failures_, topic); }
  std::string property(std::string_view key) const { return value_in(properties_, key); }

  // It has the strings of `devices`.
  store::TraceFile trace;
  std::vector<Device> devices;
  std::vector<std::string> notices;

 private:
  using Texts = std::map<std::string, std::string, std::less<>>;
  static std::string value_in(const Texts& texts, std::string_view key);

  Texts failures_;
  Texts properties_;
};

// With a program, only the runtimes that have counters, and with the libcupti that it would use.
ProbeResult probe_machine(const std::string& counted_program = {});

}  // namespace gputap::record
