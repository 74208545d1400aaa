// What /proc says about other processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shell_words.h"

namespace gputap::record {

struct ProcessStatus {
  pid_t pid = 0;
  pid_t parent = 0;
  std::string name;
  // With the pid, tells a process from a later one that got the same pid.
  uint64_t start_time = 0;
  bool is_alive = false;
};

std::optional<ProcessStatus> process_status(pid_t pid);
std::vector<ProcessStatus> live_children_of(pid_t parent);
std::vector<std::string> command_line_of(pid_t pid);

// As a trace holds it: quoted for a shell, and without credentials.
std::string stored_command(const std::vector<std::string>& arguments);

}  // namespace gputap::record
