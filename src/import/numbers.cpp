#include "import/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>

#include "base/text/names.h"
#include "base/words.h"
#include "import/unreadable.h"

namespace gputap::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

template <class Error = std::runtime_error>
[[noreturn]] void refuse(std::string_view text, std::string_view why) {
  throw Error(fmt::format("\"{}\" {}", truncate(text, 60), why));
}

template <class Number, class... Format>
std::optional<Number> parse_all(std::string_view text, Format... format) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number, format...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

// As in 1,234 and 12.500.
void check_is_not_thousands(std::string_view text, std::string_view signs) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const size_t sign = digits.find_first_not_of(kDigits);
  if (sign >= 1 && sign <= 3 && digits.size() == sign + 4 && digits[0] != '0' &&
      contains(signs, digits.substr(sign, 1)) && digits.find_last_not_of(kDigits) == sign)
    refuse(text, "could have a decimal sign or a thousands separator; save numbers without separators");
}

// A long double holds any whole number of 64 bits.
template <class Number>
Number parse_decimal(std::string_view text) {
  std::string pointed(trimmed(text));
  std::ranges::replace(pointed, ',', '.');
  if (const auto number = parse_all<Number>(pointed)) return *number;
  if (text.find_first_of(kDigits) == 0 && text.find_first_not_of("0123456789.,' \u00a0\u202f") == kNowhere)
    refuse(text, "is no plain number; save numbers without thousands separators");
  refuse<Unreadable>(text, "is not a number");
}

}  // namespace

bool is_absent(std::string_view text) {
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return false;
  const auto is = [&](std::string_view word) { return equal_but_for_case(word, text); };
  return text.find_first_not_of(' ') == kNowhere || is("none") || is("nan") || is("null") || is("na") ||
         is("n/a") || is("#n/a") || is("-");
}

uint64_t parse_whole(std::string_view text) {
  if (const auto number = parse_all<uint64_t>(text)) [[likely]]
    return *number;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    if (const auto number = parse_all<uint64_t>(text.substr(2), 16)) return *number;
  }
  check_is_not_thousands(text, ".,");
  const auto real = parse_decimal<long double>(text);
  if (!(real >= -0x1p63L && real < 0x1p64L) || real != std::floor(real))
    refuse<Unreadable>(text, "is not a whole number");
  return real < 0 ? static_cast<uint64_t>(static_cast<int64_t>(real)) : static_cast<uint64_t>(real);
}

int64_t parse_nanoseconds(std::string_view text) {
  // A spreadsheet keeps no more.
  constexpr ptrdiff_t kSpreadsheetDigits = 15;
  // Clocks count from the host's boot, so less than this is a time in another unit.
  constexpr long double kLeastMeanNs = 1e10L;
  if (const auto number = parse_all<int64_t>(text)) [[likely]]
    return *number >= 0 ? *number : kNoSuchTime;
  check_is_not_thousands(text, ".,");
  const auto real = parse_decimal<long double>(text);
  if (!(real >= 0 && real < 0x1p63L)) return kNoSuchTime;
  const auto ns = static_cast<int64_t>(real);
  if (const size_t exponent = text.find_first_of("eE"); exponent != kNowhere && ns != 0) {
    const auto digits = std::ranges::count_if(text.substr(0, exponent),
                                              [](char letter) { return letter >= '0' && letter <= '9'; });
    if (digits <= kSpreadsheetDigits && digits < std::ssize(std::to_string(ns))) {
      refuse(text,
             "is a time that a spreadsheet has rounded; use the file as the profiler wrote it, or format the "
             "column as text before saving");
    }
  }
  if (real != std::floor(real) && real < kLeastMeanNs)
    refuse(text, "has a fraction, so it may be no time in nanoseconds; give times as whole nanoseconds");
  return ns;
}

std::optional<double> parse_real(std::string_view text, bool has_decimal_comma) {
  check_is_not_thousands(text, has_decimal_comma ? "." : ",");
  const auto number = parse_decimal<double>(text);
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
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
  if (!real || std::isnan(*real)) refuse<Unreadable>(text, "is not a time in microseconds");
  return std::abs(*real) < kLimit ? std::llround(*real * 1000) : kNoSuchTime;
}

}  // namespace gputap::formats
