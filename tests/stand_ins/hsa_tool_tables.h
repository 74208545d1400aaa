// The tables that the HSA runtime gives a tool, for the stand-ins that are loaded as one.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_api_trace.h>

#include <cstdint>

namespace gputap::test {

// The AMD extension's table from ROCm 6 on, by the places in AMD's hsa_api_trace.h.
struct AmdTable {
  enum Place : uint8_t {
    kSetProfiling = 2,
    kSetCuMask = 10,
    kAsyncCopy = 15,
    kInterceptCreate = 37,
    kInterceptRegister = 38,
    kSetPriority = 39,
    kQueueGetInfo = 68,
    kCountedAcquire = 76,
    kCountedRelease = 77,
    kBatchCopy = 78,
    kQueueCreate = 86,
    kPlacesOfRocm10 = 93,
  };

  template <class Function>
  Function* get(Place place) const {
    return reinterpret_cast<Function*>(functions[place]);
  }

  ApiTableVersion version;
  void* functions[128];  // NOLINT(modernize-avoid-c-arrays): the runtime's own is shorter
};

struct ToolTables {
  ApiTableVersion version;
  CoreApiTable* core;
  AmdTable* amd;
};

}  // namespace gputap::test
