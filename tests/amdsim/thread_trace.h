// Each shader engine's thread trace, behind gfx9's registers. A dispatch on any queue shows in every engine
// that is on: its address, a start and an end for the engine's share of its waves, and one token of counters.
#pragma once

#include <cstdint>
#include <optional>

namespace amdsim {

// `engine_select` is the value of GRBM_GFX_INDEX. Other registers than the trace's are passed over.
void write_trace_register(uint32_t gpu, uint32_t engine_select, uint32_t address, uint32_t value);
std::optional<uint32_t> read_trace_register(uint32_t gpu, uint32_t engine_select, uint32_t address);

void trace_dispatch(uint32_t gpu, uint64_t entry_address, uint64_t waves, uint64_t start_ns);

}  // namespace amdsim
