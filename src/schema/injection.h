// What a process's environment needs, for gputap to be loaded into it.
//
// The recorder lists these settings in one more variable. From that list the agent mends the environment of
// every program that the process starts. Nothing here allocates, because that can be after vfork.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace gputap::wire {

// Items of the form RULE,NAME=ENTRY, each ended by a colon. An environment that has another list than the
// agent's own is another recorder's, or has been switched off by the user.
inline constexpr const char* kInjectionVariable = "GPUTAP_INJECTION";

enum class Rule : char {
  kSet = 's',
  // Set where there is no other value.
  kOffer = 'o',
  // The same, but another value costs records.
  kSole = 'x',
  // Set, and another value moves to kNextInjectionVariable.
  kChain = 'c',
  // In a list with colons, or with spaces.
  kFirst = 'f',
  kLast = 'l',
  kFirstWord = 'w',
};

struct Setting {
  bool is_list() const { return rule == Rule::kFirst || rule == Rule::kLast || rule == Rule::kFirstWord; }

  // A variable that is not set has the empty value.
  bool is_met_by(std::string_view value) const {
    if (rule == Rule::kOffer || rule == Rule::kSole) return !value.empty();
    if (!is_list()) return value == entry;
    const auto is_boundary = [&](size_t at) {
      return at >= value.size() || value[at] == ':' || value[at] == ' ';
    };
    for (size_t at = value.find(entry); at != std::string_view::npos; at = value.find(entry, at + 1)) {
      if ((at == 0 || is_boundary(at - 1)) && is_boundary(at + entry.size())) return true;
    }
    return false;
  }

  // The pieces of what takes the place of a value that does not meet it.
  std::array<std::string_view, 3> mended(std::string_view value) const {
    if (!is_list() || value.empty()) return {entry};
    if (rule == Rule::kLast) return {value, ":", entry};
    return {entry, rule == Rule::kFirst ? ":" : " ", value};
  }

  // Whether `value` names a library that is to be started after the agent.
  bool chains_to(std::string_view value) const {
    return rule == Rule::kChain && !value.empty() && value != entry && value != "none";
  }

  Rule rule{};
  std::string_view name;
  // Empty for the value that the process began with. That may hold anything, so the list does not have it.
  std::string_view entry;
};

// Takes the first off `list`. Nothing at its end, or where it is malformed.
inline std::optional<Setting> take_setting(std::string_view& list) {
  const size_t end = list.find(':');
  const size_t equals = list.find('=');
  if (end == std::string_view::npos || equals > end || equals < 3 || list[1] != ',') return std::nullopt;
  const Setting setting{static_cast<Rule>(list[0]), list.substr(2, equals - 2),
                        list.substr(equals + 1, end - equals - 1)};
  list.remove_prefix(end + 1);
  return setting;
}

}  // namespace gputap::wire
