// Which instance of a hardware block a value came from.
#pragma once

#include <bitset>
#include <cstdint>

namespace gputap::counters {

enum class Dimension : uint8_t { kXcc, kAid, kAgent, kInstance, kEngine, kArray, kWorkgroupProcessor };

// One byte for each dimension.
using Place = uint64_t;
// A set of dimensions, as a mask over a Place.
using Dimensions = uint64_t;
using Indices = std::bitset<256>;

inline constexpr Dimensions kAllDimensions = ~Dimensions{0};

constexpr Place place_at(Dimension dimension, uint64_t index) {
  return (index & 0xff) << (8 * static_cast<int>(dimension));
}
constexpr Dimensions mask_of(Dimension dimension) { return place_at(dimension, 0xff); }
constexpr uint32_t index_in(Place place, Dimensions one) {
  return static_cast<uint32_t>((place & one) / (one / 0xff));
}

// One hardware counter's value in one place. `counter` is its number in the plan.
struct Reading {
  uint32_t counter = 0;
  Place place = 0;
  double value = 0;
};

}  // namespace gputap::counters
