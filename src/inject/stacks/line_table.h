// CPython's tables from an instruction's offset to its line. Any bytes are safe to pass.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "schema/field.h"

namespace gputap::inject::python {

class LineTable {
 public:
  // Up to 3.10: pairs of a count of bytes and a change of line.
  static LineTable from_pairs(std::string_view table, uint32_t line) {
    constexpr uint8_t kNoLine = 0x80;
    LineTable lines;
    for (; table.size() >= 2; table.remove_prefix(2)) {
      const bool has_line = static_cast<uint8_t>(table[1]) != kNoLine;
      if (has_line) line += static_cast<uint32_t>(static_cast<int8_t>(table[1]));
      lines.append(static_cast<uint8_t>(table[0]), has_line ? Maybe32(line) : Maybe32());
    }
    return lines;
  }

  // From 3.11: an entry's first byte alone has its top bit set, and holds its form and its count of
  // instructions.
  static LineTable from_locations(std::string_view table, uint32_t line) {
    constexpr uint32_t kSameLine = 10;
    constexpr uint32_t kSpelledOut = 13;
    constexpr uint32_t kNoLine = 15;
    const auto byte = [&](size_t at) -> uint32_t {
      return at < table.size() ? static_cast<uint8_t>(table[at]) : 0;
    };
    LineTable lines;
    for (size_t at = 0; at < table.size(); ++at) {
      if ((byte(at) & 0x80) == 0) continue;
      const uint32_t form = byte(at) >> 3 & 15;
      if (form >= kSameLine && form < kSpelledOut) line += form - kSameLine;
      if (form >= kSpelledOut && form != kNoLine) {
        // Six bits to a byte, with the sign in the lowest.
        uint32_t change = 0;
        for (uint32_t part = 0; part < 5 && (part == 0 || (byte(at + part) & 0x40) != 0); ++part)
          change |= (byte(at + part + 1) & 0x3f) << (6 * part);
        line += (change & 1) != 0 ? 0 - (change >> 1) : change >> 1;
      }
      lines.append(2 * ((byte(at) & 7) + 1), form != kNoLine ? Maybe32(line) : Maybe32());
    }
    return lines;
  }

  Maybe32 line_at(uint32_t offset) const {
    const auto run = std::ranges::upper_bound(runs_, offset, {}, &Run::end);
    return run != runs_.end() ? run->line : Maybe32();
  }

 private:
  struct Run {
    uint64_t end = 0;
    Maybe32 line;
  };

  void append(uint32_t bytes, Maybe32 line) {
    const uint64_t end = bytes + (runs_.empty() ? 0 : runs_.back().end);
    if (runs_.empty() || runs_.back().line != line) runs_.emplace_back();
    runs_.back() = {end, line};
  }

  std::vector<Run> runs_;
};

}  // namespace gputap::inject::python
