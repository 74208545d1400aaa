#include "inject/backends/cuda/function_table.h"

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "inject/backends/common/polling.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"

namespace gputap::cuda {
namespace {

// Indexed by callback id.
std::array<Function, kCallbackIds> driver_functions;
std::array<Function, kCallbackIds> runtime_functions;

struct Retirement {
  struct Callback {
    uint32_t threads_inside = 0;
    bool is_off = false;
  };

  std::mutex mutex;
  bool has_begun = false;
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, Callback> callbacks;
};

void set_retiring(bool retires) {
  auto& retirement = inject::per_process<Retirement>();
  const std::lock_guard lock(retirement.mutex);
  retirement.has_begun = retires;
}

void enable_functions(CUpti_CallbackDomain domain, std::array<Function, kCallbackIds>& functions) {
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
    const char* name = nullptr;
    Function& function = functions[id];
    if (function.is_needed) cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id);
    if (function.is_needed || cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS ||
        name == nullptr)
      continue;
    Role role = role_of(name);
    // Every launch passes through the driver, so it is announced there, once.
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && is_launch(role)) role = Role::kTraced;
    const TurningPoint turning_point = turning_point_of(name);
    const DependencyFunction dependency = dependency_function(name);
    const bool is_wanted = is_launch(role) || turning_point != TurningPoint::kNone ||
                           dependency.action == DependencyFunction::Action::kCreatesEvent ||
                           (role == Role::kPolls && inject::are_polls_wanted()) ||
                           inject::may_call_be_wanted(api_of(domain), role > Role::kPolls);
    if (!is_wanted) continue;
    function.role = role;
    function.turning_point = turning_point;
    function.dependency = dependency;
    function.returns_status = returns_status(name);
    function.has_launch_config = std::string_view(name).starts_with("cuLaunchKernelEx");
    const std::string_view plain = without_variant(name);
    function.has_launch_shape = plain.starts_with("cuLaunchKernel") || plain == "cuLaunchCooperativeKernel";
    function.transfers = contains(plain, "Memcpy") || contains(plain, "Memset");
    function.has_byte_count = plain == "cudaMemcpyAsync" || plain == "cudaMemsetAsync";
    function.is_needed = true;
    cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id);
  }
}

}  // namespace

const Function& function_at(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return (domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_functions : runtime_functions)[id];
}

void find_effects() {
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
    const char* name = nullptr;
    if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name != nullptr)
      driver_functions[id].effect = effect_of(name);
  }
}

void enable_effect_callbacks() {
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
    if (driver_functions[id].effect != Effect::kNone)
      cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void enable_call_callbacks() {
  set_retiring(false);
  enable_functions(CUPTI_CB_DOMAIN_DRIVER_API, driver_functions);
  enable_functions(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_functions);
}

void retire_call_callbacks() { set_retiring(true); }

void enter_in_pause(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  auto& retirement = inject::per_process<Retirement>();
  const std::lock_guard lock(retirement.mutex);
  Retirement::Callback& callback = retirement.callbacks[{domain, id}];
  ++callback.threads_inside;
  // Another thread may have switched it off just as this one came in.
  if (std::exchange(callback.is_off, false)) cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id);
}

void leave_in_pause(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  auto& retirement = inject::per_process<Retirement>();
  const std::lock_guard lock(retirement.mutex);
  Retirement::Callback& callback = retirement.callbacks[{domain, id}];
  if (--callback.threads_inside != 0 || !retirement.has_begun ||
      function_at(domain, id).effect != Effect::kNone || cupti_proxy_has_enabled(domain, id))
    return;
  callback.is_off = true;
  cupti.cuptiEnableCallback(0, cupti.subscriber, domain, id);
  // It may have done so meanwhile.
  if (cupti_proxy_has_enabled(domain, id)) cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id);
}

}  // namespace gputap::cuda
