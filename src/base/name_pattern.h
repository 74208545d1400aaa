// Lists of names, written as a shell would expand them: "cu{,da}Free{,Host}" is four names.
#pragma once

#include <algorithm>
#include <string_view>

namespace gputap {

// Whether `name` is one of those that `pattern` stands for. Braces do not nest. A `*` at the end of the
// pattern stands for any ending.
constexpr bool matches_pattern(std::string_view pattern, std::string_view name) {
  for (; !pattern.starts_with('{'); pattern.remove_prefix(1), name.remove_prefix(1)) {
    if (pattern == "*") return true;
    if (pattern.empty() || !name.starts_with(pattern.front())) return pattern.empty() && name.empty();
  }
  const size_t end = pattern.find('}');
  for (size_t at = 1; at <= end;) {
    const std::string_view choice = pattern.substr(at, std::min(pattern.find(',', at), end) - at);
    if (name.starts_with(choice) && matches_pattern(pattern.substr(end + 1), name.substr(choice.size())))
      return true;
    at += choice.size() + 1;
  }
  return false;
}

constexpr bool matches_any(const auto& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view each) { return matches_pattern(each, name); });
}

}  // namespace gputap
