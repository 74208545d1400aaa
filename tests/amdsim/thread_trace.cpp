#include "amdsim/thread_trace.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string>

#include "amdsim/device.h"
#include "amdsim/log.h"
#include "amdsim/memory.h"
#include "amdsim/registers.h"

namespace amdsim {
namespace {

enum TraceRegister : uint32_t {
  kBase = 0xc330,
  kSize = 0xc331,
  kMask = 0xc332,
  kTokenMask = 0xc333,
  kMode = 0xc336,
  kBaseHigh = 0xc337,
  kWritePointer = 0xc339,
  kStatus = 0xc33a,
};
constexpr uint32_t kFirstSqEvent = 0xd9c0;
constexpr uint64_t kWriteUnitBytes = 32;
constexpr uint64_t kUnitsPerEngine = kComputeUnits / kShaderEngines;
constexpr uint64_t kSlotsPerEngine = kUnitsPerEngine * 4 * 8;

uint32_t adler32(const std::string& bytes) {
  uint32_t low = 1;
  uint32_t high = 0;
  for (const char byte : bytes) high = (high + (low = (low + static_cast<uint8_t>(byte)) % 65521)) % 65521;
  return high << 16 | low;
}

struct Engine {
  uint32_t& at(uint32_t address) { return registers.at(address - kBase); }
  bool is_on() { return (at(kMode) >> 21 & 3) != 0; }

  void add(uint64_t token, size_t bytes) { tokens.append(reinterpret_cast<const char*>(&token), bytes); }

  // Each token is 4 cycles after the one before, and the waves of a round begin 1,000 cycles before they end.
  void add_round(uint64_t count) {
    for (const bool begins : {true, false}) {
      for (uint64_t wave = 0; wave < count; ++wave) {
        const uint64_t simd = wave / kUnitsPerEngine % 4;
        add((begins ? 3 : 6) | 1 << 4 | wave % kUnitsPerEngine << 6 | wave / kUnitsPerEngine / 4 << 10 |
                simd << 14,
            begins ? 4 : 2);
      }
      if (begins) add(250 << 4, 2);
    }
  }

  void stop(uint32_t gpu, uint32_t index) {
    tokens.resize(divide_up(tokens.size(), kWriteUnitBytes) * kWriteUnitBytes);
    const uint64_t capacity = at(kSize) * kPageBytes;
    at(kStatus) = tokens.size() >= capacity ? 1U << 31 : 0;
    tokens.resize(std::min(tokens.size(), capacity));
    at(kWritePointer) = static_cast<uint32_t>(tokens.size() / kWriteUnitBytes);
    const uint64_t address = join(at(kBase), at(kBaseHigh)) * kPageBytes;
    if (!tokens.empty()) std::memcpy(translate(address, tokens.size()), tokens.data(), tokens.size());
    log_line(
        "thread_trace gpu=%u engine=%u dispatches=%u start=%lu waves=%lu bytes=%zu adler32=%u unit=%u "
        "simds=%u buffer=%lu",
        gpu, index, dispatches, start_ns, waves, tokens.size(), adler32(tokens), at(kMask) & 31,
        at(kMask) >> 8 & 15, address);
    tokens.clear();
    waves = dispatches = 0;
  }

  std::array<uint32_t, kStatus + 1 - kBase> registers{};
  std::string tokens;
  uint32_t dispatches = 0;
  uint64_t waves = 0;
  uint64_t start_ns = 0;
};

struct Tracer {
  std::mutex mutex;
  std::array<Engine, kShaderEngines> engines;
};

Tracer& tracer_of(uint32_t gpu) { return immortal<std::array<Tracer, kMaxGpus>>()[gpu]; }

uint32_t selected_engine(uint32_t engine_select) { return (engine_select >> 16 & 0xff) % kShaderEngines; }

}  // namespace

void write_trace_register(uint32_t gpu, uint32_t engine_select, uint32_t address, uint32_t value) {
  if (address < kBase || address > kStatus) return;
  Tracer& tracer = tracer_of(gpu);
  const std::lock_guard lock(tracer.mutex);
  for (uint32_t index = 0; index < kShaderEngines; ++index) {
    const bool is_for_all = engine_select >> 31 != 0;
    if (!is_for_all && index != selected_engine(engine_select)) continue;
    Engine& engine = tracer.engines[index];
    const bool was_on = engine.is_on();
    engine.at(address) = value;
    if (was_on && !engine.is_on()) engine.stop(gpu, index);
  }
}

std::optional<uint32_t> read_trace_register(uint32_t gpu, uint32_t engine_select, uint32_t address) {
  if (address < kBase || address > kStatus) return std::nullopt;
  Tracer& tracer = tracer_of(gpu);
  const std::lock_guard lock(tracer.mutex);
  return tracer.engines[selected_engine(engine_select)].at(address);
}

void trace_dispatch(uint32_t gpu, uint64_t entry_address, uint64_t waves, uint64_t start_ns) {
  // Each counter reads as its event's number.
  uint64_t counters = 14;
  for (uint32_t counter = 0; counter < 4; ++counter)
    counters |= uint64_t{read_register(gpu, kFirstSqEvent + counter) & 0x1ff} << (12 + 13 * counter);
  Tracer& tracer = tracer_of(gpu);
  const std::lock_guard lock(tracer.mutex);
  for (uint32_t index = 0; index < kShaderEngines; ++index) {
    Engine& engine = tracer.engines[index];
    if (!engine.is_on()) continue;
    // COMPUTE_PGM_LO and _HI, and a word of user data that makes the bytes unlike any other's.
    engine.add(5 | 0xc << 9 | (entry_address >> 8 & UINT32_MAX) << 16, 6);
    engine.add(5 | 0xd << 9 | entry_address >> 40 << 16, 6);
    engine.add(2 | uint64_t{0xc340} << 16 | (start_ns + index) << 32, 8);
    const uint64_t share = waves / kShaderEngines + (index < waves % kShaderEngines ? 1 : 0);
    for (uint64_t done = 0; done < share; done += kSlotsPerEngine)
      engine.add_round(std::min(share - done, kSlotsPerEngine));
    if ((engine.at(kTokenMask) >> 14 & 1) != 0) engine.add(counters, 8);
    ++engine.dispatches;
    engine.waves += share;
    engine.start_ns = start_ns;
  }
}

}  // namespace amdsim
