// CPython's tables from an instruction's offset to its line. Any bytes are safe to pass.
#pragma once

#include <cstdint>
#include <string_view>

#include "schema/field.h"

namespace gputap::agent::python {

// Up to 3.10: pairs of a count of bytes and a change of line.
inline Maybe32 line_in_pairs(std::string_view table, uint32_t line, uint32_t offset) {
  constexpr uint8_t kNoLine = 0x80;
  uint64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    end += static_cast<uint8_t>(table[0]);
    const bool has_line = static_cast<uint8_t>(table[1]) != kNoLine;
    if (has_line) line += static_cast<uint32_t>(static_cast<int8_t>(table[1]));
    if (offset < end) return has_line ? Maybe32(line) : Maybe32();
  }
  return {};
}

// From 3.11: an entry's first byte alone has its top bit set, and holds its form and its count of
// instructions.
inline Maybe32 line_in_location_table(std::string_view table, uint32_t line, uint32_t offset) {
  constexpr uint32_t kSameLine = 10;
  constexpr uint32_t kSpelledOut = 13;
  constexpr uint32_t kNoLine = 15;
  const auto byte = [&](size_t at) -> uint32_t {
    return at < table.size() ? static_cast<uint8_t>(table[at]) : 0;
  };
  uint64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    if ((byte(at) & 0x80) == 0) continue;
    const uint32_t form = byte(at) >> 3 & 15;
    end += uint64_t{2} * ((byte(at) & 7) + 1);
    if (form >= kSameLine && form < kSpelledOut) line += form - kSameLine;
    if (form >= kSpelledOut && form != kNoLine) {
      // Six bits to a byte, with the sign in the lowest.
      uint32_t change = 0;
      for (uint32_t part = 0; part < 5 && (part == 0 || (byte(at + part) & 0x40) != 0); ++part)
        change |= (byte(at + part + 1) & 0x3f) << (6 * part);
      line += (change & 1) != 0 ? 0 - (change >> 1) : change >> 1;
    }
    if (offset < end) return form != kNoLine ? Maybe32(line) : Maybe32();
  }
  return {};
}

}  // namespace gputap::agent::python
