// AMD's rocprof-trace-decoder, from the user's ROCm. It gives instruction timing, and the waves of gfx10 on.
#pragma once

#include <span>
#include <string>

#include "waves/listing.h"
#include "waves/traced_waves.h"

namespace gputap::waves {

// The library, its folder, or "none".
inline constexpr const char* kDecoderVariable = "GPUTAP_ATT_DECODER";

bool has_amd_decoder();

// Both take the contents of an .att file, and return what the decoder complains of, if anything.
std::string decode_lifetimes(std::string_view file, uint32_t engine, TracedWaves& waves);
std::string decode_instructions(std::string_view file, uint32_t engine, std::span<AmdCode* const> code,
                                TracedWaves& waves, Results& results);

}  // namespace gputap::waves
