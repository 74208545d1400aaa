// NCCL's own ranges, for a copy whose functions the agent cannot stand in front of: one that is linked
// statically, or a second one. They name the communicator from NCCL 2.25 on.
#pragma once

#include <span>

#include "inject/backends/nvtx/handles.h"
#include "inject/backends/nvtx/payload_abi.h"

namespace gputap::nvtx {

inline bool is_of_nccl(nvtxDomainHandle_t domain) {
  return domain != nullptr && domain == nccl_domain.load(std::memory_order_relaxed);
}

// `level` is the range's, from 0.
void note_nccl_range(int level, const char* name, const nvtxEventAttributes_t& event) noexcept;
void end_nccl_range(int level, std::span<const Payload> payloads) noexcept;

}  // namespace gputap::nvtx
