#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace gputap::record {

// Where they are not empty, they stand for what differs among a job's processes and among its runs.
struct Wildcards {
  // For pids, ranks and sizes.
  std::string_view number;
  std::string_view host;
};

// Fills in rocprofv3's output placeholders, which docs/recording.md lists. `pid` is the command's. Throws
// std::invalid_argument for a placeholder that does not exist.
std::string expand_placeholders(std::string_view pattern, const std::vector<std::string>& command, pid_t pid,
                                Wildcards wildcards = {});

}  // namespace gputap::record
