#include "inject/backends/cuda/green_contexts.h"

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/sole_launch.h"

namespace gputap::cuda {
namespace {

struct GreenContexts {
  std::mutex mutex;
  std::map<uint32_t, uint32_t> compute_units;
};
std::atomic<bool> has_green_contexts{false};

}  // namespace

void note_green_context(CUgreenCtx context) {
  const OwnCalls own;
  // A newer driver's is larger.
  std::array<CUdevResource, 4> resource{};
  CUcontext plain = nullptr;
  uint32_t id = 0;
  if (!call_driver("cuGreenCtxGetDevResource", context, resource.data(), CU_DEV_RESOURCE_TYPE_SM) ||
      !call_driver("cuCtxFromGreenCtx", &plain, context) ||
      cupti.cuptiGetContextId(plain, &id) != CUPTI_SUCCESS)
    return;
  auto& [mutex, compute_units] = inject::per_process<GreenContexts>();
  const std::lock_guard lock(mutex);
  compute_units[id] = resource[0].sm.smCount;
  has_green_contexts = true;
}

Maybe32 compute_units_of_context(uint32_t context) {
  if (!has_green_contexts.load(std::memory_order_relaxed)) return {};
  auto& [mutex, compute_units] = inject::per_process<GreenContexts>();
  const std::lock_guard lock(mutex);
  const auto found = compute_units.find(context);
  return found != compute_units.end() ? Maybe32(found->second) : Maybe32();
}

}  // namespace gputap::cuda
