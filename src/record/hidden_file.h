// A copy of the trace that is made beside it, and is at no moment more readable than the trace is then.
#pragma once

#include <filesystem>

#include "base/unique_fd.h"

namespace gputap::record {

std::filesystem::path hidden_beside(const std::filesystem::path& trace, const char* ending);

// Nobody may open it for reading, so a chmod of the trace needs no following. It replaces what a killed
// recorder has left: the trace's lock says that no other is using it. Throws.
UniqueFd create_hidden_file(const std::filesystem::path& path);

// Gives `file` the owners, mode and access list that `trace` has now, or less where that is not allowed.
void copy_access(int trace, int file);

}  // namespace gputap::record
