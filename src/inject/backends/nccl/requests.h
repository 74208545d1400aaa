// What a program has asked of NCCL or RCCL, and its rows. Hold no Writer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "inject/backends/nccl/communicators.h"
#include "schema/records.h"

namespace gputap::nccl {

// Absent where it is not known.
using Stream = std::optional<void*>;

struct Request {
  std::shared_ptr<Group> group;
  CollectiveKind kind{};
  // As Collective has them.
  Maybe64 bytes;
  Maybe32 peer;
  Stream stream;
  uint32_t frame = 0;
  uint64_t sequence = 0;
};

using Requests = std::vector<Request>;

// As NCCL counts them, for one member's piece.
inline Request request_of(std::shared_ptr<Group> group, CollectiveKind kind, Maybe64 bytes, Maybe32 peer) {
  const Maybe32 pieces = has_pieces(kind) ? group->size() : 1;
  return {std::move(group), kind, bytes && pieces ? Maybe64(*bytes * *pieces) : Maybe64(), peer};
}

struct Kernel {
  Backend backend{};
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
};

// They are about to run.
void number(Requests& requests);
void write(const Requests& requests, const Kernel& kernel, Time time, uint32_t further_kernels = 0);
// The recorder keeps these only where the call does not return soon.
void write_as_blocked(const Requests& requests, Time time);

}  // namespace gputap::nccl
