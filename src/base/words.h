#pragma once

#include <algorithm>
#include <string_view>

namespace gputap {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Calls `visit(word, is_last)` for each word of a list with one blank between them.
void for_each_word(std::string_view words, const auto& visit) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(words.size(), word.size() + 1));
    visit(word, words.empty());
  }
}

}  // namespace gputap
