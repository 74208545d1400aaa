// What can be collected on this machine, and how to get the rest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/setup/probe.h"
#include "schema/records.h"

namespace gputap::record {

struct Checkup {
  std::string topic;
  bool works = false;
  // Any of them can be empty.
  std::vector<std::string> lines;
  // Where the topic is a runtime.
  std::optional<Backend> backend;
};

std::vector<Checkup> check_machine(const ProbeResult& probe);

}  // namespace gputap::record
