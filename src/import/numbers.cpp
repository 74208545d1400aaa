#include "import/numbers.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>

#include "base/text/names.h"

namespace gputap::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

[[noreturn]] void refuse(std::string_view text, std::string_view why) {
  throw std::runtime_error(fmt::format("\"{}\" {}", truncate(text, 60), why));
}

template <class Number, class... Format>
std::optional<Number> parse_all(std::string_view text, Format... format) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number, format...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

// Whether `sign` parts all the digits in threes, as in 1,234,567.
bool is_grouped_by(std::string_view digits, char sign) {
  if (digits.starts_with('-')) digits.remove_prefix(1);
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (size_t at = 0; at < digits.size(); ++at) {
    const bool is_digit = digits[at] >= '0' && digits[at] <= '9';
    if ((digits.size() - at) % 4 == 0 ? digits[at] != sign : !is_digit) return false;
  }
  return true;
}

// Takes out thousands separators, and makes the decimal sign a point. In 1,234 and 1.234 the sign is left as
// it is, for the caller to judge.
std::string ungrouped(std::string_view text) {
  std::string plain(text);
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (size_t at = 0; (at = plain.find(space, at)) != kNowhere;) plain.replace(at, space.size(), " ");
  }
  plain.erase(plain.find_last_not_of(' ') + 1).erase(0, plain.find_first_not_of(" +"));
  for (const char sign : {' ', '\'', ',', '.'}) {
    const size_t decimal = plain.find_first_of(sign == ',' ? "." : sign == '.' ? "," : ".,");
    if (!is_grouped_by(std::string_view(plain).substr(0, decimal), sign)) continue;
    if ((sign == ',' || sign == '.') && decimal == kNowhere && plain.find(sign) == plain.rfind(sign))
      return plain;
    std::erase(plain, sign);
  }
  std::replace(plain.begin(), plain.end(), ',', '.');
  return plain;
}

// No number is this long, and it bounds the work above.
void check_length(std::string_view text) {
  if (text.size() > 400) refuse(text, "is not a number");
}

[[noreturn]] void refuse_ambiguous(std::string_view text) {
  refuse(text, "could have a decimal sign or a thousands separator; save numbers without separators");
}

}  // namespace

bool is_absent(std::string_view text) {
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return false;
  const auto is = [&](std::string_view word) {
    return word.size() == text.size() && strncasecmp(word.data(), text.data(), text.size()) == 0;
  };
  return text.find_first_not_of(' ') == kNowhere || is("none") || is("nan") || is("null") || is("na") ||
         is("n/a") || is("#n/a") || is("-");
}

uint64_t parse_whole(std::string_view text) {
  if (const auto number = parse_all<uint64_t>(text)) [[likely]]
    return *number;
  check_length(text);
  std::string plain = ungrouped(text);
  if (is_grouped_by(plain, ',') || is_grouped_by(plain, '.')) {
    if (plain.ends_with("000")) refuse_ambiguous(text);
    plain.erase(plain.size() - 4, 1);
  }
  if (const size_t point = plain.find('.'); point != kNowhere && plain.find_last_not_of('0') == point)
    plain.erase(point);
  if (const auto number = parse_all<uint64_t>(plain)) return *number;
  if (const auto number = parse_all<int64_t>(plain)) return static_cast<uint64_t>(*number);
  if (plain.starts_with("0x") || plain.starts_with("0X")) {
    if (const auto number = parse_all<uint64_t>(std::string_view(plain).substr(2), 16)) return *number;
  }
  const auto real = parse_all<double>(plain);
  if (!real || !(*real >= 0 && *real < 0x1p64) || *real != std::floor(*real))
    refuse(text, "is not a whole number");
  return static_cast<uint64_t>(*real);
}

uint64_t parse_nanoseconds(std::string_view text) {
  if (const auto number = parse_all<int64_t>(text); number && *number >= 0) [[likely]]
    return static_cast<uint64_t>(*number);
  const uint64_t number = parse_whole(text);
  if (number > INT64_MAX) refuse(text, "is not a time");
  const size_t exponent = text.find_first_of("eE");
  if (number == 0 || exponent == kNowhere) return number;
  std::string digits(text.substr(0, exponent));
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  // Every digit is still there.
  if (digits.size() == std::to_string(number).size()) return parse_whole(digits);
  refuse(text,
         "is a time that a spreadsheet has rounded; use the file as the profiler wrote it, or format the "
         "column as text before saving");
}

std::optional<double> parse_real(std::string_view text, bool has_decimal_comma) {
  std::optional<double> number = has_decimal_comma ? std::nullopt : parse_all<double>(text);
  if (!number) {
    check_length(text);
    std::string plain = ungrouped(text);
    if (is_grouped_by(plain, has_decimal_comma ? '.' : ',')) refuse_ambiguous(text);
    std::replace(plain.begin(), plain.end(), ',', '.');
    number = parse_all<double>(plain);
  }
  if (!number) refuse(text, "is not a number");
  return std::isfinite(*number) ? number : std::nullopt;
}

int64_t parse_microseconds(std::string_view text) {
  constexpr int64_t kLimit = 9'000'000'000'000'000;
  const char* end = text.data() + text.size();
  int64_t whole = 0;
  const auto result = std::from_chars(text.data(), end, whole);
  const char* at = result.ptr;
  if (result.ec == std::errc() && text[0] != '-' && whole < kLimit) [[likely]] {
    int64_t tenths_of_ns = 0;
    if (at != end && *at == '.') ++at;
    for (int64_t unit = 1000; at != end && *at >= '0' && *at <= '9'; unit /= 10)
      tenths_of_ns += (*at++ - '0') * unit;
    if (at == end) return whole * 1000 + (tenths_of_ns + 5) / 10;
  }
  const auto real = parse_all<long double>(text);
  if (!real || !(std::abs(*real) < kLimit)) refuse(text, "is not a time in microseconds");
  return std::llround(*real * 1000);
}

}  // namespace gputap::formats
