// The metrics that have one name and unit on every vendor, and the presets made of them.
#pragma once

#include <span>
#include <string_view>

#include "counters/catalogue.h"

namespace gputap::counters {

struct Preset {
  std::string_view name;
  // With a blank between them.
  std::string_view metrics;
};

std::span<const Preset> presets();

// Also the hardware counters that the presets need on gfx90a and gfx942.
Definitions built_in_definitions(std::string_view architecture, bool is_for_sampling);

}  // namespace gputap::counters
