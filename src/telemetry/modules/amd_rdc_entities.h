// Which GPU a gpu_index of RDC's means.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gputap::modules {

class RdcEntities {
 public:
  // What an index with no further bits counts. That differs only where cards are partitioned.
  enum class Plain : uint8_t { kCards, kPartitions };

  // `addresses` are the PCI addresses of the runtime's GPUs. RDC goes by their order, and a card's partitions
  // differ only in the function.
  RdcEntities(const std::vector<std::string>& addresses, Plain plain) : plain_(plain) {
    std::multimap<std::string, uint32_t> sorted;
    for (uint32_t gpu = 0; gpu < addresses.size(); ++gpu) sorted.emplace(addresses[gpu], gpu);
    std::string card;
    for (const auto& [address, gpu] : sorted) {
      const std::string own = address.substr(0, address.rfind('.'));
      if (cards_.empty() || own != card) cards_.emplace_back();
      card = own;
      cards_.back().push_back(gpu);
      partitions_.push_back(gpu);
    }
  }

  // The card is in bits 0 to 9 and its partition in 11 to 20. Bit 27 says that it is one, and those from 29
  // on that it is no GPU.
  std::optional<uint32_t> gpu_of(uint32_t index) const {
    constexpr uint32_t kNumber = 0x3ff;
    constexpr uint32_t kPartitionShift = 11;
    constexpr uint32_t kIsPartition = 1 << 27;
    if ((index & ~(kNumber | kNumber << kPartitionShift | kIsPartition)) != 0) return std::nullopt;
    if (index <= kNumber && plain_ == Plain::kPartitions) return at(partitions_, index);
    const uint32_t card = index & kNumber;
    return card < cards_.size() ? at(cards_[card], index >> kPartitionShift & kNumber) : std::nullopt;
  }

 private:
  static std::optional<uint32_t> at(const std::vector<uint32_t>& gpus, uint32_t place) {
    return place < gpus.size() ? std::optional(gpus[place]) : std::nullopt;
  }

  Plain plain_;
  std::vector<std::vector<uint32_t>> cards_;
  std::vector<uint32_t> partitions_;
};

}  // namespace gputap::modules
