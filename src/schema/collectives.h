// What the libraries that communicate between ranks call their kernels, ranges and functions.
#pragma once

#include <string_view>

namespace gputap {

// Of a mangled or demangled name. Only the qualified name of the function counts, never its arguments.
bool is_communication_kernel(std::string_view name);

// A communication kernel that only some of a group's ranks run.
bool is_point_to_point_kernel(std::string_view name);

// A communication kernel, or any whose name hints at one. This is for those who would hang a collective by
// taking it for something else, and is no ground for an answer.
bool may_wait_for_other_ranks(std::string_view name);

// The range around one collective, send or receive. Not one around a group of them, or around setting up.
bool is_collective_range(std::string_view name);

// A frame of Python or of native code in which a thread communicates, or waits for other ranks.
bool is_collective_frame(std::string_view file, std::string_view function);

}  // namespace gputap
