#include "inject/api/runtimes.h"

#include "inject/backends/cuda/backend.h"
#include "inject/backends/hsa/backend.h"
#include "inject/backends/opencl/backend.h"
#include "inject/core/collector.h"

namespace gputap::api {

void start_runtimes(uint32_t backends) {
  // HSA comes before OpenCL, which starts it too where the device is AMD's.
  if constexpr (GPUTAP_HAS_HSA != 0) {
    if ((backends & GPUTAP_BACKEND_HSA) != 0) hsa::start_for_listener();
  }
  if constexpr (GPUTAP_HAS_CUDA != 0) {
    if ((backends & GPUTAP_BACKEND_CUDA) != 0) cuda::start_for_listener();
  }
  if constexpr (GPUTAP_HAS_OPENCL != 0) {
    if ((backends & GPUTAP_BACKEND_OPENCL) != 0) opencl::start_for_listener();
  }
  // A back end may describe its devices in its first round.
  inject::collect_now();
}

void release_runtimes() {
  if constexpr (GPUTAP_HAS_HSA != 0) hsa::release_for_listener();
}

void have_runtimes_follow_demand() {
  if constexpr (GPUTAP_HAS_HSA != 0) hsa::follow_demand();
  if constexpr (GPUTAP_HAS_CUDA != 0) cuda::follow_demand();
}

void settle_counters() {
  if constexpr (GPUTAP_HAS_HSA != 0) hsa::settle_counters();
  if constexpr (GPUTAP_HAS_CUDA != 0) cuda::settle_counters();
}

bool can_count_on(Backend backend) {
  if constexpr (GPUTAP_HAS_HSA != 0) {
    if (backend == Backend::kHsa) return hsa::can_count();
  }
  return backend == Backend::kCuda;
}

void* cupti_library() {
  if constexpr (GPUTAP_HAS_CUDA != 0) return cuda::library_in_use();
  return nullptr;
}

#if GPUTAP_HAS_HSA
const HsaHooks kHsaHooks{hsa::load_tool, hsa::unload_tool, hsa::is_running, hsa::function_name};
#else
const HsaHooks kHsaHooks{};
#endif

}  // namespace gputap::api
