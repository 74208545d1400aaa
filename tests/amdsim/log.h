// What the device really did, for tests to compare a profile with.
#pragma once

namespace amdsim {

// Appends one line to the file that AMDSIM_LOG names, if any.
[[gnu::format(printf, 1, 2)]] void log_line(const char* format, ...);

[[noreturn, gnu::format(printf, 1, 2)]] void fatal(const char* format, ...);

}  // namespace amdsim
