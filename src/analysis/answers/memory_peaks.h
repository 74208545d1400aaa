// The most device memory that one process held at once, and who had allocated it.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/answers/ledger.h"

namespace gputap::analysis {

class MemoryPeaks {
 public:
  // A stack, or without one an operator.
  using Holder = std::pair<uint32_t, uint32_t>;

  struct Device {
    struct Holding {
      uint64_t bytes = 0;
      // What it held at the peak, kept at its first change after that, so that a new peak copies nothing.
      uint64_t bytes_at_peak = 0;
      uint64_t peak_number = 0;
    };

    uint64_t held_at_peak(const Holding& holding) const {
      return holding.peak_number == peak_number ? holding.bytes_at_peak : holding.bytes;
    }

    uint64_t bytes = 0;
    uint64_t peak_bytes = 0;
    uint64_t peak_number = 0;
    std::map<Holder, Holding> holdings;
  };

  void allocate(uint32_t agent, uint64_t address, uint64_t bytes, Holder holder) {
    free(address);
    Device& device = devices_[agent];
    const Block block{&device, &device.holdings[holder], bytes};
    // Imports can lack the frees.
    if (blocks_.size() < kMaxBlocks) blocks_[address] = block;
    change(block, bytes);
    if (device.bytes <= device.peak_bytes) return;
    device.peak_bytes = device.bytes;
    ++device.peak_number;
  }

  void free(uint64_t address) {
    if (const auto block = blocks_.extract(address)) change(block.mapped(), 0 - block.mapped().bytes);
  }

  // By agent.
  const std::map<uint32_t, Device>& devices() const { return devices_; }

 private:
  static constexpr size_t kMaxBlocks = size_t{1} << 21;

  struct Block {
    Device* device = nullptr;
    Device::Holding* holding = nullptr;
    uint64_t bytes = 0;
  };

  static void change(const Block& block, uint64_t by) {
    block.holding->bytes_at_peak = block.device->held_at_peak(*block.holding);
    block.holding->peak_number = block.device->peak_number;
    block.holding->bytes += by;
    block.device->bytes += by;
  }

  std::map<uint32_t, Device> devices_;
  std::unordered_map<uint64_t, Block> blocks_;
};

}  // namespace gputap::analysis
