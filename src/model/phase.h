#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gputap::model {

enum class Phase : uint8_t {
  kOther,
  kData,
  kForward,
  kBackward,
  kOptimizer,
  kEvaluation,
  kPrefill,
  kDecode,
  kSetup
};
inline constexpr size_t kPhaseCount = 9;

inline std::string_view key_of(Phase phase) {
  constexpr std::array<std::string_view, kPhaseCount> kKeys{
      "other", "data", "forward", "backward", "optimizer", "evaluation", "prefill", "decode", "setup"};
  return kKeys[static_cast<size_t>(phase)];
}

}  // namespace gputap::model
