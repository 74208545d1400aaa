#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace gputap::recorder {

// Fills in rocprofv3's output placeholders, which docs/recording.md lists. `pid` is the command's. Throws
// std::invalid_argument for a placeholder that does not exist.
std::string expand_placeholders(std::string_view pattern, const std::vector<std::string>& command, pid_t pid);

}  // namespace gputap::recorder
