// What gives a credential away: its name, its prefix, or how it looks. Each takes bounded time, or time in
// proportion to what it finds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gputap::store {

// Many of these words have another meaning in machine learning, so the value may have a say too.
enum class Secrecy : uint8_t {
  kNone,
  // As for `key`: the value must look random.
  kPossible,
  // As for `token`: a short number or a word such as `<eos>` is none.
  kLikely,
  // As for `password` and `HF_TOKEN`.
  kSure,
};

// Of a flag, variable, header or key, in any letter case.
Secrecy secrecy_of_name(std::string_view name);
// Whether a flag is more likely a switch than one with a value, as --use-auth-token is.
bool is_switch_name(std::string_view flag);
// These look only at the first kJudgedBytes.
bool is_secret_value(Secrecy secrecy, std::string_view value);
bool looks_random(std::string_view value);
inline constexpr size_t kJudgedBytes = 96;

// Of the token with a well-known prefix that `text` starts with, else 0. The names of kernels and ranges need
// more of the token's real length than a command's words do.
size_t size_of_known_token(std::string_view text, bool is_command);

// The locale has no say, and there is no call.
constexpr bool is_ascii_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_ascii_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_ascii_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_ascii_alnum(char letter) {
  return is_ascii_lower(letter) || is_ascii_upper(letter) || is_ascii_digit(letter);
}
constexpr bool is_name_letter(char letter) {
  return is_ascii_alnum(letter) || letter == '_' || letter == '-' || letter == '.';
}

}  // namespace gputap::store
