// What formulas can say about the device: CU_NUM, simd_count and so on.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/records.h"

namespace gputap::counters {

std::optional<uint32_t> constant_named(std::string_view name);

// NaN where the device does not say.
double constant_value(uint32_t constant, const Device& agent);

}  // namespace gputap::counters
