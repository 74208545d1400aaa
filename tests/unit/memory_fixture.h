#pragma once

#include "unit/trace_builder.h"

namespace gputap::test {

// PyTorch's allocator on one rank's device.
struct Tensors {
  uint64_t make(uint32_t line, uint64_t bytes) {
    total += sizes[last_address += 512] = bytes;
    report(MemoryAction::kAllocate, last_address, bytes, line);
    return last_address;
  }

  void free(uint64_t address) {
    total -= sizes[address];
    report(MemoryAction::kFree, address, sizes[address], 0);
  }

  void refuse(uint32_t line, uint64_t bytes) { report(MemoryAction::kFail, 0, bytes, line); }

  void report(MemoryAction action, uint64_t address, uint64_t bytes, uint32_t line) {
    reserved = std::max(reserved, total);
    if (!is_recorded) return;
    rank.sleep(kUs).add(Allocation{.time{rank.host},
                                   .address = address,
                                   .bytes = bytes,
                                   .agent = 0,
                                   .kind = MemoryKind::kTensor,
                                   .action = action,
                                   .total_bytes = has_totals ? Maybe64(total) : Maybe64(),
                                   .reserved_bytes = has_totals ? Maybe64(reserved) : Maybe64(),
                                   .frame = line != 0 ? rank.stack(line) : 0,
                                   .thread = 1});
    rank.sleep(kUs);
  }

  TraceBuilder::Rank& rank;
  bool is_recorded = true;
  bool has_totals = true;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t last_address = 0;
  std::map<uint64_t, uint64_t> sizes;
};

// Of the driver. A negative size is a free.
inline void change_memory(TraceBuilder::Rank& rank, uint32_t line, uint64_t address, int64_t bytes,
                          Maybe64 total = {}) {
  rank.call(bytes > 0 ? "cudaMalloc" : "cudaFree", line, kMs);
  rank.add(Allocation{.time{rank.host},
                      .correlation = rank.correlation,
                      .address = address,
                      .bytes = static_cast<uint64_t>(std::abs(bytes)),
                      .agent = 0,
                      .action = bytes > 0 ? MemoryAction::kAllocate : MemoryAction::kFree,
                      .total_bytes = total});
}

inline void fail_call(TraceBuilder& builder, const std::string& name, int32_t result, uint32_t line,
                      uint32_t number = 0) {
  TraceBuilder::Rank& rank = builder.rank(number);
  const uint64_t begin = std::exchange(rank.host, rank.host + kUs);
  rank.add(Call{.begin{begin},
                .end{rank.host},
                .correlation = ++rank.correlation,
                .thread = 1,
                .name = builder.string(name),
                .result = result,
                .frame = rank.stack(line)});
}

}  // namespace gputap::test
