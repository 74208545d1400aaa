#include "trace/name_ids.h"

#include <algorithm>

namespace gputap::trace {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
// A shorter one may be a mask or a flag.
constexpr size_t kShortestAddress = std::string_view("0x12345678").size();

bool begins_with_uuid(std::string_view text) {
  return std::ranges::equal(kUuidShape, text.substr(0, kUuidShape.size()),
                            [](char shape, char c) { return shape == '-' ? c == '-' : is_hex_digit(c); });
}

// Where `pattern` spells some of the name's numbers out, as "fp16 step #" does.
bool fits_with_numbers(std::string_view name, std::string_view pattern) {
  for (const char wanted : pattern) {
    const size_t sign = name.starts_with(wanted) ? 1 : 0;
    const size_t length =
        wanted == '#' ? std::min(name.find_first_not_of("0123456789", sign), name.size()) : sign;
    if (length == 0) return false;
    name.remove_prefix(length);
  }
  return name.empty();
}

}  // namespace

Token::Token(std::string_view from) {
  if (begins_with_uuid(from)) {
    text = from.substr(0, kUuidShape.size());
    is_uuid_or_address = true;
    return;
  }
  const size_t radix_sign = from.starts_with("0x") ? 2 : 0;
  size_t length = radix_sign;
  is_decimal = radix_sign == 0;
  is_hex = true;
  for (; length < from.size(); ++length) {
    const char c = from[length];
    if (is_digit(c)) {
      has_digit = true;
    } else if (is_letter(c)) {
      is_decimal = false;
      is_hex = is_hex && is_hex_digit(c);
      is_jumbled = has_digit;
    } else {
      break;
    }
  }
  text = from.substr(0, length);
  if (length == radix_sign) is_decimal = is_hex = false;
  is_uuid_or_address = is_hex && radix_sign != 0 && length >= kShortestAddress;
}

std::string without_ids(std::string_view name) {
  std::string plain;
  while (!name.empty()) {
    const Token token(name);
    const std::string_view text = token.text.empty() ? name.substr(0, 1) : token.text;
    const bool is_id = token.is_uuid_or_address || token.looks_like_hex_id();
    const std::string_view word = text.substr(0, is_id ? 0 : text.find_last_not_of("0123456789") + 1);
    plain += word;
    if (word.size() != text.size()) append_id_sign(plain);
    name.remove_prefix(text.size());
  }
  return plain;
}

bool fits_pattern(std::string_view name, std::string_view pattern) {
  const size_t sign = pattern.find('#');
  if (sign == std::string_view::npos) return name == pattern;
  return name.starts_with(pattern.substr(0, sign)) &&
         (name == pattern || fits_with_numbers(name, pattern) || without_ids(name) == pattern);
}

}  // namespace gputap::trace
