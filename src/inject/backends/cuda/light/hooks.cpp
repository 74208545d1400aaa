// Hands out hooks in place of the driver's functions, from dlsym and from cuGetProcAddress.

#include <atomic>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/system.h"
#include "inject/backends/cuda/callbacks.h"
#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/progress.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/agent.h"
#include "inject/core/collector.h"
#include "inject/core/driver_hooks.h"
#include "schema/call_roles.h"

namespace gputap::cuda::light {
namespace {

#define GPUTAP_PLAIN(symbol, since, action) HookedFunction{#symbol, since, Action::action},
#define GPUTAP_STREAMED(symbol, since, action, ending, stream) \
  HookedFunction{#symbol, since, Action::action, stream},
constexpr std::array kHookedFunctions{GPUTAP_DRIVER_FUNCTIONS(GPUTAP_PLAIN, GPUTAP_STREAMED)};
#undef GPUTAP_PLAIN
#undef GPUTAP_STREAMED

// The driver has a twin of most functions, and may give other addresses than its symbols'. Each address gets
// a hook of its own, so that every call goes exactly where it would have.
struct Hook {
  // Set last, and never changed.
  std::atomic<DriverEntry> real{nullptr};
  const HookedFunction* function = nullptr;
  bool is_per_thread = false;
};
constexpr size_t kMaxHooks = 4 * kHookedFunctions.size();
std::array<Hook, kMaxHooks> hooks;

struct HookLock {
  std::mutex mutex;
};

// The driver, or another tool beneath gputap, may make its calls through a hook too.
GPUTAP_THREAD_LOCAL bool is_in_hook = false;

class InHook {
 public:
  InHook() { is_in_hook = true; }
  InHook(const InHook&) = delete;
  InHook& operator=(const InHook&) = delete;
  ~InHook() { is_in_hook = false; }
};

void* hook_for(const HookedFunction& function, void* real, bool is_per_thread);

[[gnu::noinline]] CUresult look_up(const DriverCall& call) {
  const CUresult result = call.pass_on();
  auto* const found = call.at<void**>(1);
  if (result != CUDA_SUCCESS || *found == nullptr) return result;
  // A function's versions are listed from the oldest.
  const HookedFunction* newest = nullptr;
  for (const HookedFunction& function : kHookedFunctions) {
    if (without_variant(function.symbol) == call.at<const char*>(0) && function.since <= call.at<int>(2))
      newest = &function;
  }
  const bool is_per_thread = (call.at<uint64_t>(3) & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  if (newest != nullptr) inject::guarded([&] { *found = hook_for(*newest, *found, is_per_thread); });
  return result;
}

// One stretch of code, since a framework pushes all of it out of the first cache between two launches.
[[gnu::noinline, gnu::hot, gnu::flatten]] int intercept(const Hook& hook,
                                                        const std::array<uint64_t, 11>& words) {
  const DriverEntry real = hook.real.load(std::memory_order_acquire);
  DriverCall call{*hook.function, real, hook.is_per_thread, words};
  const Action action = call.function.action;
  if (is_in_hook || is_in_own_call || inject::on_collector_thread()) return call.pass_on();
  const InHook in_hook;
  if (action == Action::kLookUp) return look_up(call);
  if (!start_following()) return call.pass_on();
  const ClaimedCall claim;
  call.is_recorded = !claim.is_cuptis();
  if (action <= Action::kFill2d) [[likely]] {
    return give_work(call);
  }
  if (action <= Action::kHoldStream) return order_work(call);
  return action <= Action::kFreePinned ? change_memory(call) : follow(call);
}

template <size_t kNumber>
[[gnu::hot]] int enter(GPUTAP_DRIVER_PARAMETERS) {
  return intercept(hooks[kNumber], {GPUTAP_DRIVER_ARGUMENTS});
}

template <size_t... kNumbers>
constexpr std::array<DriverEntry, kMaxHooks> entries_of(std::index_sequence<kNumbers...> /*all*/) {
  return {enter<kNumbers>...};
}

void* hook_for(const HookedFunction& function, void* real, bool is_per_thread) {
  static constexpr std::array kEntries = entries_of(std::make_index_sequence<kMaxHooks>());
  const auto wanted = reinterpret_cast<DriverEntry>(real);
  std::unique_lock lock(inject::per_process<HookLock>().mutex);
  for (size_t number = 0; number < kMaxHooks; ++number) {
    Hook& hook = hooks[number];
    if (kEntries[number] == wanted) return real;
    if (hook.real == nullptr) {
      hook.function = &function;
      hook.is_per_thread = is_per_thread;
      hook.real.store(wanted, std::memory_order_release);
    }
    if (hook.real == wanted && hook.function == &function && hook.is_per_thread == is_per_thread)
      return reinterpret_cast<void*>(kEntries[number]);
  }
  lock.unlock();
  inject::report_gap(
      std::string("the driver has too many copies of its functions, so calls are missing of ") +
      function.symbol);
  return real;
}

}  // namespace
}  // namespace gputap::cuda::light

void* gputap::inject::hook_driver_function(const char* symbol, void* found) {
  using namespace cuda::light;
  if (environment_value(wire::kLightVariable).empty()) return found;
  std::string_view name = symbol;
  const bool is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  if (is_per_thread) name = name.substr(0, name.rfind('_'));
  for (const HookedFunction& function : kHookedFunctions) {
    if (name == function.symbol) return hook_for(function, found, is_per_thread);
  }
  return found;
}
