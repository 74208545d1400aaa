#include "backends/hsa/hip.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string_view>

#include "agent/libraries.h"
#include "agent/window.h"
#include "backends/hsa/calls.h"
#include "backends/hsa/hip_activity.h"

namespace gputap::hsa {
namespace {

constexpr uint32_t kActivityDomain = 2;
constexpr uint32_t kCallDomain = 3;
constexpr uint32_t kMaxFunctions = 1024;

// The start of hip_api_data_t, which is the same in every release.
struct CallData {
  uint64_t correlation;
  uint32_t phase;
  void* first_argument;
};

// From HIP 5.4 on this follows the hip_api_data_t on the caller's stack, beginning with that struct's last
// field.
struct TraceTail {
  using Phase = void (*)(uint32_t function, CallData* data);

  uint64_t* client_word_pointer;
  uint64_t unused;
  uint64_t client_word;
  Phase enter;
  Phase exit;
};

// sizeof(hip_api_data_t) is set by its largest member, the device properties, which grew in HIP 6.
constexpr size_t kCallDataBytes5 = 840;
constexpr size_t kCallDataBytes6 = 1520;

// How a launch function's first argument leads to the kernel's name.
enum class Launches : uint8_t { kNothing, kHostFunction, kModuleFunction, kGraph };

struct HipFunction {
  const char* name = nullptr;
  bool matters = false;
  Launches launches{};
};

// Written once, before `is_found` is set.
struct Hip {
  void (*register_tracer)(int (*)(uint32_t, uint32_t, void*));
  int (*register_call_callback)(uint32_t, void (*)(uint32_t, uint32_t, CallData*, void*), void*);
  int (*register_storage_callback)(uint32_t, void* (*)(uint32_t, void*, const void*, void*), void*);
  void (*register_activity_callbacks)(void (*)(uint64_t), void (*)(uint32_t, const HipActivity*, void*),
                                      void*);
  bool (*enable_activity)(uint32_t, bool);
  const char* (*name_of_host_function)(const void*, void*);
  const char* (*name_of_module_function)(void*);
  int (*peek_error)();
  size_t call_data_bytes;
  // From HIP 7 on, the last error stays until it is fetched. Before, every call overwrites it.
  bool keeps_errors;
  std::array<HipFunction, kMaxFunctions> functions;
} hip;

std::atomic<bool> is_found{false};
std::atomic<bool> is_hooked{false};
// gputap's own HIP calls are not traced.
GPUTAP_THREAD_LOCAL bool is_own_call = false;

struct HipCall : OpenCall {
  int error_before = 0;
  // Before HIP 5.4, the tool provides the hip_api_data_t.
  alignas(8) std::array<std::byte, 1024> legacy_data{};
};

// Calls nest, mostly through a callback.
struct HipCalls {
  std::array<HipCall, 4> open;
  size_t depth = 0;
};

template <class Function, class... Arguments>
auto call_hip(Function function, Arguments... arguments) {
  is_own_call = true;
  const auto result = function(arguments...);
  is_own_call = false;
  return result;
}

HipFunction describe(const char* full_name) {
  std::string_view name = full_name;
  name = name.substr(0, name.find("_spt"));
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](auto part) { return name.find(part) != std::string_view::npos; });
  };
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  HipFunction function{full_name};
  function.matters =
      !has({"Node", "HostFunc"}) &&
      has({"Launch",       "Memcpy",        "Memset",        "MemPrefetch",  "GraphInstantiate",
           "GraphUpload",  "Synchronize",   "StreamWait",    "DeviceReset",  "Malloc",
           "hipFree",      "HostFree",      "HostAlloc",     "HostRegister", "HostUnregister",
           "MemAllocHost", "MemAllocPitch", "MemCreate",     "MemRelease",   "MemMap",
           "MemUnmap",     "ArrayCreate",   "Array3DCreate", "ArrayDestroy", "ModuleLoad",
           "LibraryLoad"});
  if (is({"hipLaunchKernel", "hipExtLaunchKernel", "hipLaunchCooperativeKernel", "hipLaunchByPtr"})) {
    function.launches = Launches::kHostFunction;
  } else if (is({"hipModuleLaunchKernel", "hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"})) {
    function.launches = Launches::kModuleFunction;
  } else if (name == "hipGraphLaunch") {
    function.launches = Launches::kGraph;
  }
  return function;
}

// Every call is followed, because any may turn out to give the device work. Null where this one cannot be.
HipCall* begin_call(uint32_t function, const void* data) {
  auto* calls = is_own_call || function >= kMaxFunctions ? nullptr : agent::per_thread<HipCalls>();
  if (calls == nullptr || calls->depth == calls->open.size()) return nullptr;
  HipCall& call = calls->open[calls->depth++];
  if (calls_from_pause != 0 || agent::is_paused()) {
    ++calls_from_pause;
    call.correlation = 0;
    return &call;
  }
  const HipFunction& described = hip.functions[function];
  static_cast<OpenCall&>(call) = {{.name = described.name,
                                   .arguments = data != nullptr ? data : call.legacy_data.data(),
                                   .correlation = next_correlation(),
                                   .function = function,
                                   .api = agent::Api::kHip,
                                   .matters = described.matters},
                                  described.launches == Launches::kGraph};
  call.error_before = hip.keeps_errors ? call_hip(hip.peek_error) : 0;
  return &call;
}

HipCall& innermost_call() {
  HipCalls& calls = *agent::per_thread<HipCalls>();
  return calls.open[calls.depth - 1];
}

void open_unless_from_pause(HipCall& call) {
  if (calls_from_pause == 0) open_call(call);
}

// Neither interface gives the result, but HIP has just stored it as the thread's last error.
void end_call() {
  const HipCall& call = innermost_call();
  if (calls_from_pause != 0) {
    --calls_from_pause;
  } else if (call.gave_work || agent::is_call_wanted(agent::Api::kHip, call.matters) || call.sessions != 0) {
    const Time end = agent::now();
    const int error = call_hip(hip.peek_error);
    close_call(call, end, error != call.error_before ? error : 0);
  } else if (outermost_call == &call) {
    outermost_call = nullptr;
  }
  --agent::per_thread<HipCalls>()->depth;
}

bool are_calls_followed() { return agent::is_call_wanted(agent::Api::kHip, true) || agent::is_paused(); }

int on_trace(uint32_t domain, uint32_t function, void* data) {
  constexpr int kWanted = 0;
  constexpr int kUnwanted = -1;
  if (domain == kActivityDomain) {
    if (!is_hip_activity_wanted()) return kUnwanted;
    if (data != nullptr) agent::guarded([&] { record_hip_activity(*static_cast<const HipActivity*>(data)); });
    return kWanted;
  }
  HipCall* call =
      domain == kCallDomain && data != nullptr && are_calls_followed() ? begin_call(function, data) : nullptr;
  if (call == nullptr) return kUnwanted;
  *static_cast<CallData*>(data) = {.correlation = call->correlation};
  auto& tail =
      *reinterpret_cast<TraceTail*>(static_cast<std::byte*>(data) + hip.call_data_bytes - sizeof(void*));
  tail = {.client_word_pointer = &tail.client_word, .exit = [](uint32_t /*function*/, CallData* ending) {
            ending->phase = 1;
            end_call();
          }};
  // HIP fills in the arguments only for an enter function, and only a listener reads them.
  if (agent::listener() != nullptr) {
    tail.enter = [](uint32_t /*function*/, CallData* /*data*/) { open_unless_from_pause(innermost_call()); };
  } else {
    open_unless_from_pause(*call);
  }
  return kWanted;
}

// Called before a call with no `user`, for the storage, and again after it.
void* on_legacy_storage(uint32_t function, void* /*record*/, const void* /*data*/, void* user) {
  if (user != nullptr) {
    end_call();
    return nullptr;
  }
  HipCall* call = begin_call(function, nullptr);
  if (call == nullptr) return nullptr;
  return new (call->legacy_data.data()) CallData{.correlation = call->correlation};
}

void on_legacy_call(uint32_t /*domain*/, uint32_t /*function*/, CallData* data, void* /*user*/) {
  if (data->phase == 0) open_unless_from_pause(innermost_call());
}

const char* kernel_being_launched() {
  const OpenCall* call = outermost_call;
  if (call == nullptr || call->api != agent::Api::kHip) return nullptr;
  void* function = static_cast<const CallData*>(call->arguments)->first_argument;
  const Launches launches = hip.functions[call->function].launches;
  if (launches == Launches::kHostFunction) return call_hip(hip.name_of_host_function, function, nullptr);
  return launches == Launches::kModuleFunction ? call_hip(hip.name_of_module_function, function) : nullptr;
}

// This interface makes HIP time every command, so it is hooked only while it is wanted.
void set_legacy_hooks(bool wanted) {
  if (wanted != is_hooked.exchange(wanted)) {
    for (uint32_t function = 1; function < kMaxFunctions; ++function) {
      // Stays in place, so that a call which has been given storage is always opened.
      if (wanted) hip.register_call_callback(function, on_legacy_call, nullptr);
      hip.register_storage_callback(function, wanted ? on_legacy_storage : nullptr, &hip);
    }
  }
  static bool has_activity = false;
  if (has_activity == is_hip_activity_wanted()) return;
  has_activity = !has_activity;
  hip.register_activity_callbacks(
      [](uint64_t command) { agent::guarded([&] { on_legacy_command(command, kernel_being_launched()); }); },
      [](uint32_t /*operation*/, const HipActivity* activity, void* /*user*/) {
        agent::guarded([&] { record_legacy_activity(*activity); });
      },
      nullptr);
  for (const uint32_t operation : {0U, 1U}) hip.enable_activity(operation, has_activity);
}

int major_version_of(void* library) {
  for (const int major : {5, 6, 7}) {
    void* same = dlopen(("libamdhip64.so." + std::to_string(major)).c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (same != nullptr) dlclose(same);
    if (same == library) return major;
  }
  dlerror();
  return 0;
}

struct HipLock {
  std::mutex mutex;
};

// Needs HipLock.
bool find_hip() {
  if (is_found) return true;
  const agent::LoadedLibrary library("libamdhip64.");
  const auto find = [&](const char* name, auto& function) {
    return agent::find_function(library.handle(), name, function);
  };
  const char* (*name_of)(uint32_t) = nullptr;
  if (library.handle() == nullptr || !find("hipApiName", name_of) ||
      !find("hipPeekAtLastError", hip.peek_error))
    return false;
  const int major = major_version_of(library.handle());
  const bool has_hooks = find("hipRegisterTracerCallback", hip.register_tracer) ||
                         (find("hipRegisterApiCallback", hip.register_call_callback) &&
                          find("hipRegisterActivityCallback", hip.register_storage_callback) &&
                          find("hipInitActivityCallback", hip.register_activity_callbacks) &&
                          find("hipEnableActivityCallback", hip.enable_activity) &&
                          find("hipKernelNameRefByPtr", hip.name_of_host_function) &&
                          find("hipKernelNameRef", hip.name_of_module_function));
  if (major == 0 || !has_hooks) {
    static bool has_said = false;
    if (!std::exchange(has_said, true))
      agent::notice(
          "HIP calls are not recorded: gputap knows the hooks of HIP 5.2 to 7, and this is another");
    return false;
  }
  agent::pin_library_of(reinterpret_cast<const void*>(name_of));
  hip.call_data_bytes = major == 5 ? kCallDataBytes5 : kCallDataBytes6;
  hip.keeps_errors = major >= 7;
  for (uint32_t function = 1; function < kMaxFunctions; ++function) {
    if (const char* name = name_of(function); std::strcmp(name, "unknown") != 0)
      hip.functions[function] = describe(name);
  }
  is_found = true;
  return true;
}

}  // namespace

bool is_hip_loaded() { return is_found || agent::LoadedLibrary("libamdhip64.").handle() != nullptr; }

void hip_follow_demand() {
  const bool wanted = agent::may_call_be_wanted(agent::Api::kHip, true) || is_hip_activity_wanted();
  const std::lock_guard lock(agent::per_process<HipLock>().mutex);
  if ((!wanted && !is_hooked) || !find_hip()) return;
  if (hip.register_tracer == nullptr) {
    set_legacy_hooks(wanted);
  } else if (!is_hooked.exchange(true)) {
    hip.register_tracer(on_trace);
  }
}

const char* hip_function_name(uint32_t function) {
  const std::lock_guard lock(agent::per_process<HipLock>().mutex);
  return function < kMaxFunctions && find_hip() ? hip.functions[function].name : nullptr;
}

void note_launch_outside_hip() {
  static std::atomic<bool> has_said{false};
  if (!is_hooked.load(std::memory_order_relaxed) || has_said.load(std::memory_order_relaxed) ||
      has_said.exchange(true))
    return;
  agent::notice(
      "some kernels lead to no HIP call: they were launched through HSA, or with AMD_DIRECT_DISPATCH=0, or "
      "AMD's libroctracer64 has taken HIP's one hook, which gputap's own copy would share");
}

}  // namespace gputap::hsa
