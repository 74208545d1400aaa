#include "amdsim/registers.h"

#include <array>
#include <map>
#include <mutex>

#include "amdsim/device.h"
#include "amdsim/thread_trace.h"

namespace amdsim {
namespace {

constexpr uint32_t kCountThisQueue = 0x2e0b;
constexpr uint32_t kEngineSelect = 0xc200;
constexpr uint32_t kCounterControl = 0xd808;
constexpr uint32_t kFirstSqSelect = 0xd9c0;
constexpr uint32_t kFirstSqValue = 0xd1c0;
constexpr uint32_t kSqCounters = 16;
constexpr uint32_t kWavesEvent = 4;

enum CounterState { kReset = 0, kCounting = 1 };

thread_local bool is_queue_counted = false;

struct RegisterFile {
  uint32_t counter_state() { return values[kCounterControl] & 15; }

  uint64_t sq_counter(uint32_t index) {
    const uint32_t engine = values[kEngineSelect] >> 16 & 0xff;
    const uint32_t event = values[kFirstSqSelect + index] & 0x1ff;
    const uint64_t share = counted_waves / kShaderEngines + (engine < counted_waves % kShaderEngines ? 1 : 0);
    return event == kWavesEvent ? share : share * event;
  }

  std::mutex mutex;
  std::map<uint32_t, uint32_t> values;
  uint64_t counted_waves = 0;
  bool counts_all_queues = false;
};

RegisterFile& registers_of(uint32_t gpu) { return immortal<std::array<RegisterFile, kMaxGpus>>()[gpu]; }

}  // namespace

uint32_t read_register(uint32_t gpu, uint32_t address) {
  RegisterFile& file = registers_of(gpu);
  const std::lock_guard lock(file.mutex);
  if (const auto traced = read_trace_register(gpu, file.values[kEngineSelect], address)) return *traced;
  // Each counter is a low and a high register.
  const uint32_t half = address - kFirstSqValue;
  if (half >= 2 * kSqCounters) return file.values[address];
  return static_cast<uint32_t>(file.sq_counter(half / 2) >> (half % 2 * 32));
}

void write_register(uint32_t gpu, uint32_t address, uint32_t value) {
  RegisterFile& file = registers_of(gpu);
  const std::lock_guard lock(file.mutex);
  file.values[address] = value;
  write_trace_register(gpu, file.values[kEngineSelect], address, value);
  if (address == kCountThisQueue) is_queue_counted = (value & 1) != 0;
  if (address == kCounterControl && file.counter_state() == kReset) file.counted_waves = 0;
}

void count_waves(uint32_t gpu, uint64_t waves) {
  RegisterFile& file = registers_of(gpu);
  const std::lock_guard lock(file.mutex);
  if (file.counter_state() == kCounting && (is_queue_counted || file.counts_all_queues))
    file.counted_waves += waves;
}

void count_all_queues(uint32_t gpu, bool is_on) {
  RegisterFile& file = registers_of(gpu);
  const std::lock_guard lock(file.mutex);
  file.counts_all_queues = is_on;
}

}  // namespace amdsim
