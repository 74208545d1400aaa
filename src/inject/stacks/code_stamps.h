// Tells a code object from an earlier one at the same address. Nothing in the object can: before 3.12 it has
// no serial number, and later ones begin again in each interpreter.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gputap::inject::python {

// Any thread. An address's stamp changes whenever a code object there is freed, to a value that it has not
// had. Addresses that share a stamp cost each other a look-up, and no answer.
class CodeStamps {
 public:
  uint32_t of(uintptr_t code) const { return stamps_[slot_of(code)].load(std::memory_order_relaxed); }
  uint32_t latest() const { return latest_.load(); }

  // Before the memory is given up. Python's allocator orders this before the address's next use.
  void note_freed(uintptr_t code) { stamps_[slot_of(code)].store(++latest_); }

 private:
  static constexpr size_t kSlots = 16384;
  // No code object is smaller, so neighbours never share a stamp.
  static constexpr size_t kBytesPerSlot = 128;

  static size_t slot_of(uintptr_t code) { return code / kBytesPerSlot % kSlots; }

  std::array<std::atomic<uint32_t>, kSlots> stamps_{};
  std::atomic<uint32_t> latest_{0};
};

inline constinit CodeStamps code_stamps;

}  // namespace gputap::inject::python
