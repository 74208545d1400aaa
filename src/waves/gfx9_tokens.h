// Reads the tokens of a gfx9 thread trace. Any bytes can be read as tokens, so nothing is refused.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "waves/traced_waves.h"

namespace gputap::waves {

// What four of a compute unit's eight counters have counted since their last token.
struct CounterToken {
  uint64_t cycle = 0;
  uint32_t unit = 0;
  uint32_t bank = 0;
  std::array<uint16_t, 4> values{};
};

struct Gfx9Extras {
  std::vector<CounterToken> counters;
  bool has_lost_tokens = false;
};

// Whether the contents of an .att file are of gfx9.
bool is_gfx9_trace(std::string_view file);

// Of such a file. Tells `waves` when each began and ended.
Gfx9Extras read_gfx9_tokens(std::string_view file, uint32_t engine, TracedWaves& waves);

}  // namespace gputap::waves
