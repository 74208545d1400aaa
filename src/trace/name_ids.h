// What the spelling of one name says of the ids and numbers in it.
#pragma once

#include <string>
#include <string_view>

namespace gputap::trace {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }

// The letters and digits, or the UUID, with which a text begins.
struct Token {
  explicit Token(std::string_view from);

  // Of a word and its number, as in `fc12`, no letter follows a digit. Digits alone may be a size.
  bool looks_like_hex_id() const {
    const size_t least_unjumbled = is_decimal ? 13 : 8;
    return is_hex && has_digit && text.size() >= (is_jumbled ? 4 : least_unjumbled);
  }

  std::string_view text;
  bool has_digit = false;
  bool is_decimal = false;
  bool is_hex = false;
  // A letter follows a digit.
  bool is_jumbled = false;
  bool is_uuid_or_address = false;
};

// Not after a `#` of the name's own.
inline void append_id_sign(std::string& name) {
  if (!name.ends_with('#')) name += '#';
}

// With `#` for each id, and each number that ends a word: "ProfilerStep#" for "ProfilerStep#12", and
// "request #" for "request 9f3a".
std::string without_ids(std::string_view name);

// Whether `pattern` is that name, where `#` may stand for its ids and numbers.
bool fits_pattern(std::string_view name, std::string_view pattern);

}  // namespace gputap::trace
