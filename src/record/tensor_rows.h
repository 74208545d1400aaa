// Makes tensors' rows small in the file. There are three for each kernel, so what follows from the rows
// before is left out, and a time loses the bits that are only noise.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "base/system.h"
#include "schema/records.h"

namespace gputap::record {

// Of one process.
class TensorRows {
 public:
  // Threads are drained in no fixed order, so each is compared only with itself.
  struct Thread {
    Allocation previous;
    uint64_t totals_written_ns = 0;
    uint64_t most_bytes = 0;
  };

  void add(const Device& device) {
    if (device.backend == Backend::kHsa && device.index <= INT8_MAX) hsa_agents_[device.index] = device.agent;
  }

  void shape(Allocation& row, Thread& thread) const {
    // The framework knows its devices only by their numbers.
    if (const auto agent = hsa_agents_.find(*row.agent); agent != hsa_agents_.end()) {
      row.agent = agent->second;
      row.backend = Backend::kHsa;
    }
    row.time.value -= row.time.value % kGrainNs;
    const Allocation previous = std::exchange(thread.previous, row);
    const uint64_t change = row.action == MemoryAction::kFree ? 0 - *row.bytes : *row.bytes;
    if (row.action != MemoryAction::kFail && row.agent == previous.agent &&
        *row.total_bytes == *previous.total_bytes + change && *row.total_bytes <= thread.most_bytes &&
        row.reserved_bytes == previous.reserved_bytes &&
        row.time.value - thread.totals_written_ns < kTotalsPeriod) {
      row.total_bytes = row.reserved_bytes = {};
    } else {
      thread.totals_written_ns = row.time.value;
      thread.most_bytes = std::max(thread.most_bytes, *row.total_bytes);
    }
  }

 private:
  // Less than an allocator takes for one block, so threads' rows keep their order. The file then has 0 for
  // the lowest byte of each difference.
  static constexpr uint64_t kGrainNs = 128;
  // So that any part of a trace soon says what was held.
  static constexpr uint64_t kTotalsPeriod = 10 * kMillisecond;

  std::map<uint32_t, uint32_t> hsa_agents_;
};

}  // namespace gputap::record
