// What a kernel's descriptor says that each wave is given. The format is in LLVM's "User Guide for AMDGPU
// Backend".
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "schema/field.h"

namespace gputap::hsa {

struct KernelDescriptor {
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  std::array<uint32_t, 9> unread;
  uint32_t resources3;
  uint32_t resources1;
  uint32_t resources2;
  uint16_t properties;
  std::array<uint16_t, 3> reserved;
};
static_assert(sizeof(KernelDescriptor) == 64);

// Registers are counted as allocated, in whole blocks, as rocprof counts them.
struct KernelResources {
  Maybe32 vector_registers;
  Maybe32 accumulation_registers;
  Maybe32 scalar_registers;
  Maybe32 wave_size;
};

inline KernelResources resources_of(const KernelDescriptor& descriptor, std::string_view architecture) {
  constexpr uint32_t kWave32 = 1U << 10;
  constexpr uint32_t kScalarRegistersFromGfx10 = 128;
  const bool is_wave32 = (descriptor.properties & kWave32) != 0;
  const uint32_t vector_blocks = (descriptor.resources1 & 0x3f) + 1;
  const uint32_t scalar_field = descriptor.resources1 >> 6 & 0xf;
  KernelResources resources{.vector_registers = vector_blocks * (is_wave32 ? 8 : 4),
                            .scalar_registers = architecture.size() > std::string_view("gfx90a").size()
                                                    ? kScalarRegistersFromGfx10
                                                    : (scalar_field / 2 + 1) * 16,
                            .wave_size = is_wave32 ? 32U : 64U};
  if (architecture == "gfx908") {
    resources.accumulation_registers = resources.vector_registers;
  } else if (architecture == "gfx90a" || architecture.starts_with("gfx94") ||
             architecture.starts_with("gfx95")) {
    // One file holds both kinds, and the accumulation registers begin at an offset.
    const uint32_t offset = ((descriptor.resources3 & 0x3f) + 1) * 4;
    resources.vector_registers = offset;
    resources.accumulation_registers = vector_blocks * 8 - std::min(offset, vector_blocks * 8);
  }
  return resources;
}

}  // namespace gputap::hsa
