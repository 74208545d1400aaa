// Numbers as profilers write them. Each throws, quoting the text: Unreadable where it is no number, and a
// plain error where it was saved in a way that could be misread.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gputap::formats {

// Stands for a time that no clock gives, such as a negative one that was taken as unsigned.
inline constexpr int64_t kNoSuchTime = INT64_MAX;

// Blank, "None", "NaN" and the like.
bool is_absent(std::string_view text);

// Decimal or 0x. A negative one wraps round.
uint64_t parse_whole(std::string_view text);
// Drops the fraction that a mean has.
int64_t parse_nanoseconds(std::string_view text);
// Absent where it is not finite.
std::optional<double> parse_real(std::string_view text, bool has_decimal_comma);
// From microseconds to the nearest nanosecond, without going through a double.
int64_t parse_microseconds(std::string_view text);

inline int64_t end_after(int64_t begin_ns, int64_t duration_ns) {
  int64_t end_ns = 0;
  return __builtin_add_overflow(begin_ns, duration_ns, &end_ns) ? kNoSuchTime : end_ns;
}

}  // namespace gputap::formats
