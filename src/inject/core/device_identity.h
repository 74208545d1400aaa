#pragma once

#include <array>
#include <cstdio>
#include <string>

namespace gputap::inject {

using Uuid = std::array<unsigned char, 16>;

// Every back end spells it alike, so that a device used through two of them is one device in a report.
inline std::string uuid_text(const Uuid& uuid) {
  std::string text;
  for (size_t index = 0; index < uuid.size(); ++index) {
    std::array<char, 4> digits{};
    const bool starts_group = index == 4 || index == 6 || index == 8 || index == 10;
    (void)std::snprintf(digits.data(), digits.size(), starts_group ? "-%02x" : "%02x", uuid[index]);
    text += digits.data();
  }
  return text;
}

}  // namespace gputap::inject
