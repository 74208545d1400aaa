// Kernel names, as people want to read them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gputap {

// Gives `name` back where it is not a mangled C++ name, or would grow past 1 MiB.
std::string demangle(std::string_view name);

// Replaces NUL, and bytes that are not UTF-8, with U+FFFD.
std::string valid_text(std::string_view bytes);

// Fits a C++ name into `width` bytes by leaving out what says least: the return type, parameters,
// namespaces, and then template arguments from the innermost outwards. Names that are shown
// together need ShortNames.
std::string shorten(std::string_view name, size_t width);

// "at::fill<float>(float*)" of "void at::(anonymous namespace)::fill<float>(float*)".
std::string without_return_type(std::string_view name);

// "fill<float>" of "void at::fill<float>(float*)".
std::string bare_name(std::string_view name);

// "fill" of "void at::fill<float>(float*)".
std::string base_name(std::string_view name);

// Cuts the end off any text, between characters.
std::string truncate(std::string_view text, size_t width);

}  // namespace gputap
