#pragma once

#include <cstddef>
#include <string>

namespace gputap::counters {

// AMD's largest file of definitions has 0.6 MiB.
inline constexpr size_t kMaxFileBytes = size_t{8} << 20;

// A file that a user wrote, as UTF-8 with "\n" for every line end. Throws UsageError.
std::string read_text_file(const std::string& path);

// "PATH, line N"
std::string file_and_line(const std::string& path, size_t line);

}  // namespace gputap::counters
