#pragma once

#include <string>
#include <vector>

#include "base/system.h"
#include "cli/commands.h"

namespace gputap::cli {

struct ViewArguments {
  TraceArguments traces;
  // The traces of another run, to compare with.
  std::vector<std::string> beside;
  telemetry::Address address{.port = 0};
  bool is_no_open = false;
  std::vector<std::string> source_folders;
  uint64_t sql_limit_ns = 30 * kSecond;
};

// It ends the process when it is told to stop.
int run_view(const ViewArguments& arguments);

}  // namespace gputap::cli
