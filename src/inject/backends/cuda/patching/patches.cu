// What a patched kernel calls. Of the lanes that get there together, the first writes.

#include <sanitizer_patching.h>

#include "schema/warp_log.h"

namespace {

using gputap::wire::LoggedStep;
using gputap::wire::LoggedWarp;
using gputap::wire::WarpLog;
using gputap::wire::WarpStep;

// The SMs' cycle counters are not aligned with each other.
__device__ __forceinline__ uint64_t now_ns() {
  uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__device__ __forceinline__ LoggedWarp* warps_of(WarpLog* log) {
  return reinterpret_cast<LoggedWarp*>(log + 1);
}

// Null for the lanes that do not write, and for a warp that has no place.
__device__ __forceinline__ LoggedWarp* own_place(WarpLog* log) {
  const uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (log == nullptr || thread % 32 != __ffs(__activemask()) - 1) return nullptr;
  const uint64_t block = uint64_t{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
  const uint64_t warp = block * ((blockDim.x * blockDim.y * blockDim.z + 31) / 32) + thread / 32;
  return warp < log->warps ? warps_of(log) + warp : nullptr;
}

__device__ __forceinline__ SanitizerPatchResult add_step(void* data, uint64_t pc, WarpStep kind) {
  const uint64_t ns = now_ns();
  auto* log = static_cast<WarpLog*>(data);
  LoggedWarp* warp = own_place(log);
  if (warp == nullptr) return SANITIZER_PATCH_SUCCESS;
  // Lanes that have diverged take turns at any instruction.
  const uint32_t step = atomicAdd(&warp->steps, 1);
  auto* steps = reinterpret_cast<LoggedStep*>(warps_of(log) + log->warps);
  if (step < log->steps_per_warp)
    steps[(warp - warps_of(log)) * log->steps_per_warp + step] = {ns, static_cast<uint32_t>(pc), kind};
  return SANITIZER_PATCH_SUCCESS;
}

}  // namespace

#define GPUTAP_PATCH extern "C" __device__ __noinline__ SanitizerPatchResult

GPUTAP_PATCH gputap_enter(void* log, uint64_t /*pc*/) {
  const uint64_t ns = now_ns();
  if (LoggedWarp* warp = own_place(static_cast<WarpLog*>(log))) {
    uint32_t unit;
    uint32_t slot;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
    warp->begin_ns = ns;
    warp->unit = static_cast<uint16_t>(unit);
    warp->slot = static_cast<uint16_t>(slot);
  }
  return SANITIZER_PATCH_SUCCESS;
}

// Lanes can leave at different times, and the last ones' time stays.
GPUTAP_PATCH gputap_exit(void* log, uint64_t /*pc*/) {
  if (LoggedWarp* warp = own_place(static_cast<WarpLog*>(log))) warp->end_ns = now_ns();
  return SANITIZER_PATCH_SUCCESS;
}

GPUTAP_PATCH gputap_barrier(void* log, uint64_t pc, uint32_t, uint32_t, uint32_t) {
  return add_step(log, pc, WarpStep::kBarrier);
}

GPUTAP_PATCH gputap_release(void* log, uint64_t pc, uint32_t, uint32_t, uint32_t) {
  return add_step(log, pc, WarpStep::kRelease);
}

GPUTAP_PATCH gputap_global(void* log, uint64_t pc, void*, uint32_t, uint32_t flags, const void*) {
  const bool reads = (flags & SANITIZER_MEMORY_DEVICE_FLAG_READ) != 0;
  const bool writes = (flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) != 0;
  return add_step(log, pc, reads && writes ? WarpStep::kAtomic : writes ? WarpStep::kStore : WarpStep::kLoad);
}

GPUTAP_PATCH gputap_shared(void* log, uint64_t pc, void*, uint32_t, uint32_t, const void*) {
  return add_step(log, pc, WarpStep::kShared);
}
