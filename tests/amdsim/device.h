// What the simulated GPU is: its size, its settings and its clock. README.md has the overall picture.
#pragma once

#include <cstdint>

namespace amdsim {

// The driver's id of GPU n is this plus n.
constexpr uint32_t kFirstGpuId = 0x1000;
constexpr uint32_t kMaxGpus = 8;
constexpr uint32_t kShaderEngines = 8;
constexpr uint32_t kComputeUnits = 104;
constexpr uint32_t kWaveSize = 64;
constexpr uint64_t kVramBytes = 16ull << 30;
constexpr uint64_t kPageBytes = 4096;

struct Settings {
  uint32_t gpus;
  bool has_large_bar;
  uint64_t kernel_ns;
  uint64_t workgroup_ns;
  // The folder in which processes that share a machine keep their locks, or null.
  const char* machine;
};

// Read once from the AMDSIM_* environment variables.
const Settings& settings();

// CLOCK_BOOTTIME, which the driver also reports as its system clock.
uint64_t now_ns();

// The GPU's clock differs from the host's in rate and origin, so a tool that forgets to convert timestamps
// fails its tests.
constexpr uint64_t kNsPerTick = 10;
constexpr uint64_t to_ticks(uint64_t ns) { return ns / kNsPerTick + (1ull << 40); }

constexpr uint64_t join(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32; }

constexpr uint64_t divide_up(uint64_t total, uint64_t unit) { return (total + unit - 1) / unit; }

// The driver's interface passes the process's pointers as integers.
template <class T>
T* host_pointer(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): there is no pointer to keep.
}

// The runtime goes on calling the driver from its exit handlers, so the driver's state is never destroyed.
template <class State>
State& immortal() {
  static auto* const state = new State;
  return *state;
}

template <class Map>
uint32_t lowest_free_key(const Map& map, uint32_t key) {
  for (auto it = map.lower_bound(key); it != map.end() && it->first == key; ++it) ++key;
  return key;
}

}  // namespace amdsim
