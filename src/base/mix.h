#pragma once

#include <cstdint>

namespace gputap {

// Adds words to a 64-bit hash, with one multiplication for each.
inline uint64_t mix(uint64_t hash, auto... words) {
  const auto add = [&](uint64_t word) {
    const __uint128_t product = __uint128_t{hash ^ word ^ 0x2d358dccaa6c78a5} * 0x9e3779b97f4a7c15;
    hash = static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
  };
  (add(static_cast<uint64_t>(words)), ...);
  return hash;
}

}  // namespace gputap
