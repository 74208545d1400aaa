// fmt, compiled once. Debian has no static libfmt, and its header-only form adds eight seconds to each file
// that uses it. Everything else includes <fmt/core.h>, which calls this one function.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

std::string (*gputap_keeps_vformat)(fmt::string_view, fmt::format_args) = &fmt::vformat;
