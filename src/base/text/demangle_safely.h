// Demangling on a thread whose stack may be small, as an application's is.
#pragma once

#include <string>
#include <string_view>

namespace gputap {

// As demangle(). A long name needs megabytes of stack, so it gets a thread of its own.
std::string demangle_safely(std::string_view name);

}  // namespace gputap
