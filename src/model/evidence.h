#pragma once

#include <cstdint>
#include <string_view>

namespace gputap::model {

// Whether the runtime or the framework said so, or gputap worked it out from names and times.
enum class Evidence : uint8_t { kRecorded, kInferred };

inline std::string_view key_of(Evidence evidence) {
  return evidence == Evidence::kRecorded ? "recorded" : "inferred";
}

}  // namespace gputap::model
