// A command as one would type it into a shell, and back.
#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputap {

inline std::string quote_command(const std::vector<std::string>& arguments) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  std::string text;
  for (const std::string& argument : arguments) {
    if (!text.empty()) text += ' ';
    if (!argument.empty() && std::all_of(argument.begin(), argument.end(), is_plain)) {
      text += argument;
      continue;
    }
    text += '\'';
    for (const char letter : argument) letter == '\'' ? text += "'\\''" : text += letter;
    text += '\'';
  }
  return text;
}

// Nothing for a text that quote_command would not have made.
inline std::optional<std::vector<std::string>> unquote_command(std::string_view text) {
  std::vector<std::string> arguments(1);
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[at] == ' ') {
      arguments.emplace_back();
    } else {
      if (!is_quoted && text[at] == '\\' && at + 1 < text.size()) ++at;
      arguments.back() += text[at];
    }
  }
  if (quote_command(arguments) != text) return std::nullopt;
  return arguments;
}

// Undoes that.
inline std::vector<std::string> words_of_command(std::string_view command) {
  std::vector<std::string> words(command.empty() ? 0 : 1);
  bool is_quoted = false;
  for (size_t at = 0; at < command.size(); ++at) {
    if (command[at] == '\'') {
      is_quoted = !is_quoted;
    } else if (command[at] == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      words.back() += command[command[at] == '\\' && !is_quoted && at + 1 < command.size() ? ++at : at];
    }
  }
  return words;
}

}  // namespace gputap
