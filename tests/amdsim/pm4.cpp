#include "amdsim/pm4.h"

#include <array>
#include <mutex>
#include <span>

#include "amdsim/device.h"
#include "amdsim/log.h"
#include "amdsim/memory.h"
#include "amdsim/registers.h"

namespace amdsim {
namespace {

using Words = std::span<const uint32_t>;

enum Pm4Opcode {
  kWriteData = 0x37,
  kCopyData = 0x40,
  kAcquireMemory = 0x58,
  kSetShaderRegister = 0x76,
  kSetUserConfigRegister = 0x79,
};
constexpr uint32_t kFirstShaderRegister = 0x2c00;
constexpr uint32_t kFirstUserConfigRegister = 0xc000;

// Where a command reads or writes. The selector tells memory from registers and from other sources.
struct Place {
  bool is_memory() const { return selector == 1 || selector == 2 || selector == 5; }
  uint32_t& memory_word(uint32_t index) const {
    return *gpu_pointer<uint32_t>(address + index * sizeof(uint32_t));
  }
  uint32_t register_address(uint32_t index) const { return static_cast<uint32_t>(address) + index; }

  uint32_t selector = 0;
  uint64_t address = 0;
};

uint64_t read_place(uint32_t gpu, Place from, bool is_wide) {
  constexpr uint32_t kImmediate = 5;
  constexpr uint32_t kClock = 9;
  if (from.selector == kImmediate) return from.address;
  if (from.selector == kClock) return to_ticks(now_ns());
  const auto word = [&](uint32_t index) {
    return from.is_memory() ? from.memory_word(index) : read_register(gpu, from.register_address(index));
  };
  return join(word(0), is_wide ? word(1) : 0);
}

void write_place(uint32_t gpu, Place to, Words values) {
  for (uint32_t index = 0; index < values.size(); ++index) {
    if (to.is_memory())
      to.memory_word(index) = values[index];
    else
      write_register(gpu, to.register_address(index), values[index]);
  }
}

void copy_data(uint32_t gpu, Words command) {
  const bool is_wide = (command[1] >> 16 & 1) != 0;
  const uint64_t value = read_place(gpu, {command[1] & 15, join(command[2], command[3])}, is_wide);
  const std::array halves{static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32)};
  write_place(gpu, {command[1] >> 8 & 15, join(command[4], command[5])},
              Words(halves).first(is_wide ? 2 : 1));
}

void run_pm4_command(uint32_t gpu, Words command) {
  switch (command[0] >> 8 & 0xff) {
    case kSetShaderRegister:
      write_place(gpu, {.address = kFirstShaderRegister + (command[1] & 0xffff)}, command.subspan(2));
      break;
    case kSetUserConfigRegister:
      write_place(gpu, {.address = kFirstUserConfigRegister + (command[1] & 0xffff)}, command.subspan(2));
      break;
    case kWriteData:
      if (command.size() > 4)
        write_place(gpu, {command[1] >> 8 & 15, join(command[2], command[3])}, command.subspan(4));
      break;
    case kCopyData:
      if (command.size() == 6) copy_data(gpu, command);
      break;
    case kAcquireMemory:
      invalidate_code();
      break;
    default:
      // The rest are waits and events, which an in-order model does not need.
      break;
  }
}

}  // namespace

void run_pm4(uint32_t gpu, uint64_t address, uint32_t words) {
  // A buffer selects an engine and then reads its counters, and no other queue may come in between.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (Words rest(gpu_pointer<uint32_t>(address, words), words); !rest.empty();) {
    const uint32_t length = (rest[0] >> 16 & 0x3fff) + 2;
    if (rest[0] >> 30 != 3 || length > rest.size()) fatal("malformed PM4 command %#x", rest[0]);
    run_pm4_command(gpu, rest.first(length));
    rest = rest.subspan(length);
  }
}

}  // namespace amdsim
