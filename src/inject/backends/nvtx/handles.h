// The domains and strings that a program registers with NVTX. Any thread.
#pragma once

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <string>

#include "inject/backends/markers/markers.h"

namespace gputap::nvtx {

// Each gives null where there is no memory.
nvtxDomainHandle_t register_domain(const char* name) noexcept;
nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char* text) noexcept;

// A handle is the address of its entry. NVTX cannot give one up, so entries are never removed.
inline const markers::Domain& domain_of(nvtxDomainHandle_t handle) {
  return handle != nullptr ? *reinterpret_cast<const markers::Domain*>(handle) : markers::kNvtxDomain;
}
inline const char* text_of(nvtxStringHandle_t handle) { return reinterpret_cast<const char*>(handle); }

// XLA registers the whole HLO of each instruction that it compiles, and passes that as payloads. Only its
// ranges' names and source locations are kept, or a job would grow with every compilation.
inline std::atomic<nvtxDomainHandle_t> xla_domain{nullptr};
bool is_of_xla(nvtxDomainHandle_t domain);

inline std::atomic<nvtxDomainHandle_t> nccl_domain{nullptr};

nvtxRangeId_t next_range_id();

std::string to_utf8(const wchar_t* wide);

}  // namespace gputap::nvtx
