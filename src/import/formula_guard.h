// Spreadsheets run a cell that starts with one of a few signs. An apostrophe before it keeps it text.
#pragma once

#include <string_view>

namespace gputap::formats {

// Also where apostrophes come first, so that taking one off again always restores the text.
inline bool needs_formula_guard(std::string_view text) {
  const size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

inline std::string_view without_formula_guard(std::string_view text) {
  return text.substr(text.starts_with('\'') && needs_formula_guard(text) ? 1 : 0);
}

}  // namespace gputap::formats
