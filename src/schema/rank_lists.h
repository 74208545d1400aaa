#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gputap {

// Of a Communicator's `ranks`, such as "[0,2,4]".
inline std::vector<uint32_t> ranks_in(std::string_view list) {
  std::vector<uint32_t> ranks;
  const char* end = list.data() + list.size();
  for (const char* at = list.data(); at != end;) {
    uint32_t rank = 0;
    const auto [next, error] = std::from_chars(at, end, rank);
    if (error == std::errc()) ranks.push_back(rank);
    at = next != at ? next : at + 1;
  }
  return ranks;
}

}  // namespace gputap
