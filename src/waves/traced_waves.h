// Waves and instructions as AMD's hardware reports them: in cycles, by their place on the device.
#pragma once

#include <map>
#include <vector>

#include "waves/results.h"

namespace gputap::waves {

struct WavePlace {
  auto operator<=>(const WavePlace&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  uint32_t engine = 0;
  uint32_t unit = 0;
  uint32_t simd = 0;
  uint32_t slot = 0;
};

// The hardware's count has 48 bits.
inline constexpr uint64_t kMaxCycle = uint64_t{1} << 48;

struct Executed {
  uint64_t cycle = 0;
  // As AMD's decoder numbers them.
  uint32_t category = 0;
  uint32_t stall_cycles = 0;
  uint32_t cycles = 0;
};

class TracedWaves {
 public:
  explicit TracedWaves(Results& results) : results_(results) {}

  // In each engine's order.
  void begin(WavePlace place, uint64_t cycle);
  void end(WavePlace place, uint64_t cycle);
  // The first wave begins with the dispatch.
  void write();

  // These come after `write`.
  Time time_of(uint64_t cycle) const;
  Maybe32 find(WavePlace place, uint64_t begin_cycle) const;
  // Adds the event and the reason for its stall, but not the instruction's totals. Either may be unknown.
  void add(Maybe32 wave, const Executed& executed, InstructionTotals* instruction);

 private:
  struct Lifetime {
    uint64_t begin = 0;
    WavePlace place;
    uint64_t end = 0;
  };

  Results& results_;
  std::map<WavePlace, uint64_t> running_;
  // Sorted by `write`, so that a wave's number is its place.
  std::vector<Lifetime> ended_;
  uint64_t origin_ = 0;
};

}  // namespace gputap::waves
