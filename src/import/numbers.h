// Numbers as profilers write them, and as spreadsheets write them back. Each throws, quoting the text, where
// it is no such number or could be two different ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gputap::formats {

// Blank, "None", "NaN" and the like.
bool is_absent(std::string_view text);

// Decimal or 0x. A negative one wraps round.
uint64_t parse_whole(std::string_view text);
// Also refuses one that was rounded to an exponent.
uint64_t parse_nanoseconds(std::string_view text);
// Absent where it is not finite. `has_decimal_comma` says which sign the file's locale is likely to have.
std::optional<double> parse_real(std::string_view text, bool has_decimal_comma);
// From microseconds to the nearest nanosecond, without going through a double.
int64_t parse_microseconds(std::string_view text);

}  // namespace gputap::formats
