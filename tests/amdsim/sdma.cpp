#include "amdsim/sdma.h"

#include "amdsim/events.h"
#include "amdsim/log.h"

namespace amdsim {
namespace {

constexpr uint64_t kCopyBaseNs = 2000;
constexpr uint64_t kCopyBytesPerNs = 16;

enum SdmaOpcode {
  kNoOperation = 0,
  kCopy = 1,
  kFence = 5,
  kTrap = 6,
  kPoll = 8,
  kAtomic = 10,
  kFill = 11,
  kTimestamp = 13,
};
constexpr uint32_t kLinearCopy = 0;
constexpr uint32_t kSubWindowCopy = 4;
constexpr uint32_t kAtomicAdd64 = 47;

// Most commands have the address that they act on right after their header.
uint64_t operand_address(const uint32_t* command) { return join(command[1], command[2]); }

void end_copy(const Ring& ring, uint64_t start_ns, uint64_t bytes) {
  ring.wait_until_ns(start_ns + kCopyBaseNs + bytes / kCopyBytesPerNs);
  log_line("sdma_copy bytes=%lu gpu=%u queue=%u start=%lu end=%lu", bytes, ring.gpu, ring.id, start_ns,
           now_ns());
}

void copy_linear(const Ring& ring, const uint32_t* command) {
  const uint64_t bytes = (command[1] & 0x3fffffff) + 1;
  const uint64_t start_ns = now_ns();
  gpu_copy(join(command[5], command[6]), join(command[3], command[4]), bytes);
  end_copy(ring, start_ns, bytes);
}

// Positions, pitches and the extent count elements. Pitches and the extent are given less one.
void copy_sub_window(const Ring& ring, const uint32_t* command) {
  const uint64_t element = 1U << (command[0] >> 29);
  const auto row_of = [&](const uint32_t* side, uint64_t y, uint64_t z) {
    y += side[2] >> 16 & 0x3fff;
    z += side[3] & 0x7ff;
    return join(side[0], side[1]) +
           element * ((side[2] & 0x3fff) + y * ((side[3] >> 13) + 1) + z * ((side[4] & 0xfffffff) + 1));
  };
  const uint64_t width = element * ((command[11] & 0x3fff) + 1);
  const uint64_t start_ns = now_ns();
  uint64_t bytes = 0;
  for (uint64_t z = 0; z <= (command[12] & 0x7ff); ++z) {
    for (uint64_t y = 0; y <= (command[11] >> 16 & 0x3fff); ++y, bytes += width)
      gpu_copy(row_of(command + 6, y, z), row_of(command + 1, y, z), width);
  }
  end_copy(ring, start_ns, bytes);
}

void poll_until_equal(const Ring& ring, const uint32_t* command) {
  // The form that polls a register is a cache flush, which has no effect here.
  if (command[0] >> 31 == 0) return;
  ring.wait_until([command] {
    return (load_acquire(*gpu_pointer<uint32_t>(operand_address(command))) & command[4]) == command[3];
  });
}

// Returns the command's length in words.
uint32_t run_sdma_command(const Ring& ring, const uint32_t* command) {
  switch (command[0] & 0xff) {
    case kNoOperation:
      return 1 + (command[0] >> 16 & 0x3fff);
    case kCopy:
      if ((command[0] >> 8 & 0xff) == kSubWindowCopy) {
        copy_sub_window(ring, command);
        return 13;
      }
      if ((command[0] >> 8 & 0xff) != kLinearCopy) break;
      copy_linear(ring, command);
      return 7;
    case kFence:
      store_release(*gpu_pointer<uint32_t>(operand_address(command)), command[3]);
      return 4;
    case kTrap:
      raise_event(command[1] & 0xfffffff);
      return 2;
    case kPoll:
      poll_until_equal(ring, command);
      return 6;
    case kAtomic:
      if (command[0] >> 25 != kAtomicAdd64) break;
      std::atomic_ref(*gpu_pointer<uint64_t>(operand_address(command))) += join(command[3], command[4]);
      return 8;
    case kFill:
      gpu_fill(operand_address(command), (command[4] & 0x3ffffc) + 4, &command[3], sizeof(uint32_t));
      return 5;
    case kTimestamp:
      store_release(*gpu_pointer<uint64_t>(operand_address(command)), to_ticks(now_ns()));
      return 3;
    default:
      break;
  }
  fatal("queue %u: unknown SDMA command %#x", ring.id, command[0]);
}

}  // namespace

// Positions count bytes. A command never wraps, because the runtime pads the ring.
void process_sdma(const Ring& ring) {
  ring.serve([&](uint64_t position) {
    const auto* command = gpu_pointer<uint32_t>(ring.base + position % ring.bytes);
    const uint64_t next = position + run_sdma_command(ring, command) * sizeof(uint32_t);
    ring.consume_up_to(next);
    return next;
  });
}

}  // namespace amdsim
