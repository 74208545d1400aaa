// The CUDA functions whose calls gputap needs, and the switch of each one's callback.
//
// Where a callback is switched off while a thread is inside its function, CUPTI 13.0 misses the exit, and
// gives that thread's later calls and kernels the same correlation id for good. So in a pause each callback
// is switched off by the last thread to leave its function. One that is never called costs nothing.
#pragma once

#include <cupti.h>

#include <atomic>
#include <cstdint>

#include "inject/backends/common/api_call.h"
#include "inject/backends/cuda/dependencies.h"
#include "inject/backends/cuda/function_roles.h"

namespace gputap::cuda {

// Above every domain and id that CUDA 12 and 13 have.
inline constexpr uint32_t kCallbackDomains = 8;
inline constexpr uint32_t kCallbackIds = 2048;

struct Function {
  Role role = Role::kOther;
  TurningPoint turning_point{};
  Effect effect{};
  DependencyFunction dependency;
  bool returns_status = true;
  // Its first parameter is a CUlaunchConfig.
  bool has_launch_config = false;
  // launch_parameters() can read them.
  bool has_launch_shape = false;
  // It copies or fills.
  bool transfers = false;
  // That is its third parameter.
  bool has_byte_count = false;
  // Whether its calls are followed. Set after the others, and never cleared.
  std::atomic<bool> is_needed{false};
};

// Of the driver's domain or the runtime's.
const Function& function_at(CUpti_CallbackDomain domain, CUpti_CallbackId id);

// Before any callback is enabled, as other threads may be calling.
void find_effects();
// Those with an effect, which stay on for good. While the back end starts.
void enable_effect_callbacks();
// Those that the chosen API level needs. One thread at a time.
void enable_call_callbacks();
// Call it once every call of the window has ended.
void retire_call_callbacks();
// Around each call in a pause, from its callbacks.
void enter_in_pause(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void leave_in_pause(CUpti_CallbackDomain domain, CUpti_CallbackId id);

inline inject::Api api_of(CUpti_CallbackDomain domain) {
  return domain == CUPTI_CB_DOMAIN_DRIVER_API ? inject::Api::kCudaDriver : inject::Api::kCudaRuntime;
}

}  // namespace gputap::cuda
