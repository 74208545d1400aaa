// What /proc says about other processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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
  uint64_t address_bytes = 0;
  // Changes with exec. 0 where the process is not ours to read.
  uint64_t image = 0;
};

// Nothing where the process is gone, or is not ours to read.
std::optional<std::string> proc_file(pid_t pid, std::string_view name);
// In order.
std::vector<pid_t> all_pids();

std::optional<ProcessStatus> process_status(pid_t pid);
std::vector<ProcessStatus> live_children_of(pid_t parent);
std::vector<std::string> command_line_of(pid_t pid);

// As a trace holds it: quoted for a shell, and without credentials.
std::string stored_command(const std::vector<std::string>& arguments);

}  // namespace gputap::record
