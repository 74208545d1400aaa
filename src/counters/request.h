// What the back ends are to count in one run. They know nothing of metrics, files or passes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "counters/choice.h"

namespace gputap::counters {

// Carries the recorder's request to the application.
inline constexpr const char* kRequestVariable = "GPUTAP_COUNTERS";

inline constexpr uint64_t kUsualSampleInterval = 10 * kMillisecond;
constexpr bool is_sample_interval(uint64_t ns) { return ns >= 100 * kMicrosecond && ns <= kSecond; }

struct Wanted {
  // For one that only has to stand before an accumulator.
  static constexpr uint32_t kUnused = UINT32_MAX;

  // Its readings get this number.
  uint32_t counter = 0;
  // NVIDIA's metric, or AMD's block.
  std::string name;
  uint32_t event = 0;
};

struct Request {
  Choice choice;
  // With 0, each chosen dispatch is counted. Otherwise each chosen GPU is sampled as a whole.
  uint64_t sample_interval_ns = 0;
  std::map<std::string, std::vector<Wanted>, std::less<>> by_architecture;
};

std::string to_text(const Request& request);
// Throws Refusal.
Request request_from_text(std::string_view text);

inline std::vector<const char*> names_of(std::span<const Wanted> counters) {
  std::vector<const char*> names;
  for (const Wanted& counter : counters) names.push_back(counter.name.c_str());
  return names;
}

}  // namespace gputap::counters
