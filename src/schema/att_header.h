// The 8 bytes that AMD's tools put before the tokens of gfx9. Later GPUs write a header themselves.
#pragma once

#include <cstdint>

namespace gputap {

constexpr uint64_t gfx9_att_header(uint64_t simd_mask, uint64_t target_unit, uint64_t shader_engine) {
  return 0x11 | 4 << 13 | simd_mask << 16 | target_unit << 20 | shader_engine << 26;
}

// rocprofv2 has 0 in the place of 0x11. The versions after 4 are MI300's and MI350's.
constexpr bool is_gfx9_att_header(uint64_t header) {
  const uint64_t mark = header & 0x1fff;
  const uint64_t version = header >> 13 & 7;
  return (mark == 0 || mark == 0x11) && version >= 4 && version <= 6;
}

constexpr uint32_t shader_engine_in(uint64_t gfx9_header) { return gfx9_header >> 26 & 0x3f; }

}  // namespace gputap
