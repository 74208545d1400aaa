// What the back ends are to count or inspect in one run. They know nothing of metrics, files or passes.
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

  // As NVIDIA's `event`: a count of operations, which a kernel's later launches can take from its first.
  static constexpr uint32_t kFollowsWork = 1;

  // Its readings get this number.
  uint32_t counter = 0;
  // NVIDIA's metric, or AMD's block.
  std::string name;
  uint32_t event = 0;
};

// A look inside each chosen dispatch, in the place of its counters. All are numbers, for the sake of to_text.
struct Inspecting {
  enum Level : uint64_t { kNoThreadTrace, kWaves, kBarriers, kMemory };
  static constexpr uint64_t kLeastBufferBytes = uint64_t{1} << 20;
  // aqlprofile's sizes have 32 bits.
  static constexpr uint64_t kMostBufferBytes = uint64_t{4000} << 20;
  static constexpr size_t kMaxCounters = 8;

  bool is_on() const { return level != kNoThreadTrace || pc_period != 0; }

  uint64_t level = kNoThreadTrace;
  uint64_t buffer_bytes = uint64_t{256} << 20;
  // NVIDIA. In cycles, or 0 for no PC sampling.
  uint64_t pc_period = 0;
  // NVIDIA's kernels are patched in a run of their own, without CUPTI. This is 1 in that run.
  uint64_t patches = 0;
  // AMD. The request's counters are those inside the trace.
  uint64_t target_unit = 1;
  uint64_t engine_mask = 1;
  uint64_t simd_mask = 0xf;
  uint64_t counter_period = 0;
  uint64_t counter_mask = 0;
  uint64_t only_occupancy = 0;
};

// Throws UsageError for a setting that is out of range.
void check(const Inspecting& settings);

struct Request {
  Choice choice;
  // With 0, each chosen dispatch is counted. Otherwise each chosen GPU is sampled as a whole.
  uint64_t sample_interval_ns = 0;
  std::map<std::string, std::vector<Wanted>, std::less<>> by_architecture;
  Inspecting inspecting;
};

std::string to_text(const Request& request);
// Throws UsageError.
Request request_from_text(std::string_view text);

inline std::vector<const char*> names_of(std::span<const Wanted> counters) {
  std::vector<const char*> names;
  for (const Wanted& counter : counters) names.push_back(counter.name.c_str());
  return names;
}

}  // namespace gputap::counters
