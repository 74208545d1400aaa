#include "inject/backends/hsa/hip.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string_view>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/hip_activity.h"
#include "inject/backends/hsa/hip_arguments.h"
#include "inject/backends/hsa/hip_collectives.h"
#include "inject/backends/hsa/hip_dependencies.h"
#include "inject/backends/hsa/hip_queries.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/runtime_library.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nccl/graphs.h"
#include "inject/core/libraries.h"
#include "inject/core/window.h"
#include "schema/call_roles.h"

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
  const TransferFunction* transfers = nullptr;
  const DependencyFunction* dependencies = nullptr;
  // 1 where it begins a capture, and -1 where it ends one.
  int captures = 0;
  bool is_query = false;
  GraphAction graph_action{};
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
  int major;
  // Otherwise the work of a call is submitted by a thread of HIP's.
  bool dispatches_directly;
  std::array<HipFunction, kMaxFunctions> functions;
} hip;

std::atomic<bool> is_found{false};
std::atomic<bool> is_hooked{false};

struct HipCall : OpenCall {
  std::optional<void*> stream;
  bool follows_dependencies = false;
  // It may change or launch a graph that holds collectives.
  bool follows_graph = false;
  std::optional<DependencyCall> dependency;
  // Before HIP 5.4, the tool provides the hip_api_data_t.
  alignas(8) std::array<std::byte, 1024> legacy_data{};
};

// Calls nest, mostly through a callback.
struct HipCalls {
  std::array<HipCall, 4> open;
  size_t depth = 0;
  bool has_begun_capture = false;
};

HipFunction describe(const char* full_name) {
  const std::string_view name = without_variant(full_name);
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  HipFunction function{full_name};
  const CallRole role = role_of_call(name);
  function.is_query = role == CallRole::kPolls;
  function.graph_action = graph_action_of(name);
  function.transfers = find_transfer_function(name);
  function.dependencies = find_dependency_function(name);
  function.captures = name.starts_with("hipStreamBeginCapture") ? 1 : name == "hipStreamEndCapture" ? -1 : 0;
  function.matters = function.captures != 0 ||
                     (role != CallRole::kOther && role != CallRole::kRecordsEvent && !function.is_query);
  if (is({"hipLaunchKernel", "hipExtLaunchKernel", "hipLaunchCooperativeKernel", "hipLaunchByPtr"})) {
    function.launches = Launches::kHostFunction;
  } else if (is({"hipModuleLaunchKernel", "hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"})) {
    function.launches = Launches::kModuleFunction;
  } else if (launches_graph(name)) {
    function.launches = Launches::kGraph;
  }
  return function;
}

// Every call is followed, because any may turn out to give the device work. Null where this one cannot be.
HipCall* begin_call(uint32_t function, const void* data) {
  auto* calls = is_own_call || function >= kMaxFunctions ? nullptr : inject::per_thread<HipCalls>();
  if (calls == nullptr || calls->depth == calls->open.size()) return nullptr;
  HipCall& call = calls->open[calls->depth++];
  const HipFunction& described = hip.functions[function];
  if (described.captures != 0) calls->has_begun_capture = described.captures > 0;
  if (calls_from_pause != 0 || inject::is_paused()) ++calls_from_pause;
  call.follows_dependencies = described.dependencies != nullptr && is_followed(*described.dependencies);
  call.follows_graph = described.graph_action != GraphAction::kNone && nccl::has_graphs();
  call.dependency.reset();
  const void* arguments = data != nullptr ? data : call.legacy_data.data();
  if (calls_from_pause != 0) {
    call.arguments = arguments;
    call.function = function;
    call.correlation = 0;
    return &call;
  }
  static_cast<OpenCall&>(call) = {{.name = described.name,
                                   .arguments = arguments,
                                   .correlation = next_correlation(),
                                   .function = function,
                                   .api = inject::Api::kHip,
                                   .matters = described.matters},
                                  described.launches == Launches::kGraph};
  return &call;
}

HipCall& innermost_call() {
  HipCalls& calls = *inject::per_thread<HipCalls>();
  return calls.open[calls.depth - 1];
}

void* const& first_argument_of(const OpenCall& call) {
  return static_cast<const CallData*>(call.arguments)->first_argument;
}

Piece piece_for(const TransferRequest& request, uint64_t correlation) {
  const auto device_of = [](const TransferRequest::Side& side) {
    if (const std::optional<Device> owner = devices().owner_of(side.address)) return *owner;
    return side.is_on_device ? current_hip_device() : Device{};
  };
  const Device from = device_of(request.from);
  const Device to = device_of(request.to);
  Piece piece{{.correlation = correlation,
               .bytes = request.bytes,
               .agent = (from.is_gpu ? from
                         : to.is_gpu ? to
                                     : current_hip_device())
                            .node,
               .backend = Backend::kHsa},
              request.to.address,
              request.from.address};
  piece.is_fill = request.is_fill;
  set_route(piece, from, to);
  if (!request.is_fill && from.is_gpu != to.is_gpu)
    piece.host_memory =
        from.is_gpu ? host_memory_at(request.to.address, to) : host_memory_at(request.from.address, from);
  return piece;
}

void begin_transfer(HipCall& call, const TransferFunction& function) {
  if (!is_intercepting()) describe_devices_once();
  const TransferArguments arguments = read_transfer(function, &first_argument_of(call), hip.major);
  std::vector<Piece> requests;
  requests.reserve(arguments.requests.size());
  for (const TransferRequest& request : arguments.requests)
    requests.push_back(piece_for(request, call.correlation));
  if (!is_intercepting()) {
    if (requests.size() == 1) expect_hip_transfer(requests[0]);
  } else if (hip.dispatches_directly) {
    call.stream = arguments.stream;
    call.transfer = new Transfer(std::move(requests));
  }
}

// Once HIP has filled in the arguments, where they are needed.
void open_unless_from_pause(HipCall& call) {
  if (call.follows_dependencies && outermost_call == nullptr) {
    inject::guarded([&] {
      call.dependency =
          DependencyCall::begin(*hip.functions[call.function].dependencies, &first_argument_of(call));
    });
  }
  if (call.follows_graph)
    inject::guarded(
        [&] { before_graph_call(hip.functions[call.function].graph_action, &first_argument_of(call)); });
  if (calls_from_pause != 0) return;
  const TransferFunction* transfers = hip.functions[call.function].transfers;
  if (transfers != nullptr && outermost_call == nullptr && inject::is_work_wanted())
    inject::guarded([&] { begin_transfer(call, *transfers); });
  open_call(call);
  if (call.transfer != nullptr) inject::attribute_call(call, {call.function});
}

// For a call that has succeeded.
bool was_captured(const HipCall& call, std::optional<void*> given_stream) {
  if (call.gave_work || !given_stream) return false;
  void* stream = *given_stream;
  if (stream == nullptr) {
    // The per-thread variants mean the thread's own stream by that. Asking about it would create it.
    if (!inject::per_thread<HipCalls>()->has_begun_capture) return false;
    stream = reinterpret_cast<void*>(kStreamPerThread);  // NOLINT(performance-no-int-to-ptr)
  }
  return is_capturing(stream);
}

std::optional<inject::EndedCall> note_poll(const HipCall& call, int result) {
  return inject::note_query({.name = call.name,
                             .object = first_argument_of(call),
                             .correlation = call.correlation,
                             .api = inject::Api::kHip,
                             .is_pending = result == kHipNotReady,
                             .result = result});
}

// `loop` is the polling loop that a query has ended. A query by itself waits for nothing.
void end_dependency(HipCall& call, int result, std::optional<inject::EndedCall> loop, Time end) {
  DependencyCall& dependency = *call.dependency;
  if (result == 0 || result == kHipNotReady) dependency.note_queue(call.last_queue);
  if (loop) dependency.end(*loop, false);
  if (result != 0 || hip.functions[call.function].is_query) return;
  // A record that submitted nothing would otherwise have no call.
  if (dependency.end({end, call.correlation, Backend::kHsa},
                     was_captured(call, dependency.capturable_stream())))
    call.gave_work |= !call.matters;
}

void end_open_call(HipCall& call) {
  const bool is_outermost = outermost_call == &call;
  // A query that had to submit a barrier is a call of its own.
  const bool is_poll = hip.functions[call.function].is_query && is_outermost && !call.gave_work;
  const bool is_kept = call.gave_work || call.transfer != nullptr || call.sessions != 0 ||
                       (call.dependency && !is_poll) ||
                       inject::is_call_wanted(inject::Api::kHip, call.matters);
  const int result = is_kept || is_poll ? last_hip_result() : 0;
  if (call.transfer != nullptr)
    std::exchange(call.transfer, nullptr)->end_call(result == 0 && !was_captured(call, call.stream));
  const std::optional<inject::EndedCall> loop = is_poll ? note_poll(call, result) : std::nullopt;
  const Time end = is_kept ? inject::now() : Time{};
  if (call.dependency) inject::guarded([&] { end_dependency(call, result, loop, end); });
  if (is_kept) {
    close_call(call, end, result);
  } else if (is_outermost) {
    outermost_call = nullptr;
  }
}

void follow_collectives(const HipCall& call) {
  const HipFunction& function = hip.functions[call.function];
  if (call.follows_graph)
    after_graph_call(function.graph_action, &first_argument_of(call), last_hip_result() == 0);
  if (nccl::is_in_call() && function.launches != Launches::kNothing) after_kernel_launch();
}

void end_call() {
  inject::guarded([] { follow_collectives(innermost_call()); });
  if (calls_from_pause != 0) {
    --calls_from_pause;
    inject::note_other_call();
  } else {
    end_open_call(innermost_call());
  }
  --inject::per_thread<HipCalls>()->depth;
}

// Where only work is wanted too, since the calls say what its copies are.
bool are_calls_followed() {
  return inject::is_call_wanted(inject::Api::kHip, true) || inject::is_work_wanted() || inject::is_paused();
}

int on_trace(uint32_t domain, uint32_t function, void* data) {
  constexpr int kWanted = 0;
  constexpr int kUnwanted = -1;
  if (domain == kActivityDomain) {
    if (!is_hip_activity_wanted()) return kUnwanted;
    // With 0 HIP only asks, and from HIP 7 on it announces a record with 1.
    if (reinterpret_cast<uintptr_t>(data) > 1)
      inject::guarded([&] { record_hip_activity(*static_cast<const HipActivity*>(data)); });
    return kWanted;
  }
  HipCall* call =
      domain == kCallDomain && data != nullptr && are_calls_followed() ? begin_call(function, data) : nullptr;
  if (call == nullptr) return kUnwanted;
  *static_cast<CallData*>(data) = {.correlation = call->correlation};
  const size_t data_bytes = hip.major == 5 ? kCallDataBytes5 : kCallDataBytes6;
  auto& tail = *reinterpret_cast<TraceTail*>(static_cast<std::byte*>(data) + data_bytes - sizeof(void*));
  tail = {.client_word_pointer = &tail.client_word, .exit = [](uint32_t /*function*/, CallData* ending) {
            ending->phase = 1;
            end_call();
          }};
  // HIP fills in the arguments only for an enter function, which takes time.
  if (inject::record_sink() != nullptr || hip.functions[function].transfers != nullptr ||
      hip.functions[function].is_query || call->follows_dependencies || call->follows_graph) {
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
  if (call == nullptr || call->api != inject::Api::kHip) return nullptr;
  void* function = first_argument_of(*call);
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
      [](uint64_t command) { inject::guarded([&] { on_legacy_command(command, kernel_being_launched()); }); },
      [](uint32_t /*operation*/, const HipActivity* activity, void* /*user*/) {
        inject::guarded([&] { record_legacy_activity(*activity); });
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
  const inject::LoadedLibrary library("libamdhip64.");
  const auto find = [&](const char* name, auto& function) {
    return inject::find_function(library.handle(), name, function);
  };
  const char* (*name_of)(uint32_t) = nullptr;
  if (library.handle() == nullptr || !find("hipApiName", name_of)) return false;
  const int major = major_version_of(library.handle());
  const bool has_hooks = find("hipRegisterTracerCallback", hip.register_tracer) ||
                         (find("hipRegisterApiCallback", hip.register_call_callback) &&
                          find("hipRegisterActivityCallback", hip.register_storage_callback) &&
                          find("hipInitActivityCallback", hip.register_activity_callbacks) &&
                          find("hipEnableActivityCallback", hip.enable_activity) &&
                          find("hipKernelNameRefByPtr", hip.name_of_host_function) &&
                          find("hipKernelNameRef", hip.name_of_module_function));
  if (major == 0 || !has_hooks || !find_hip_queries(library.handle(), major)) {
    static bool has_said = false;
    if (!std::exchange(has_said, true))
      inject::report_gap(
          "HIP calls are not recorded: gputap knows the hooks of HIP 5.2 to 7, and this is another");
    return false;
  }
  inject::pin_library_of(reinterpret_cast<const void*>(name_of));
  hip.major = major;
  hip.dispatches_directly = is_hip_flag_set("AMD_DIRECT_DISPATCH", true);
  for (uint32_t function = 1; function < kMaxFunctions; ++function) {
    if (const char* name = name_of(function); std::strcmp(name, "unknown") != 0)
      hip.functions[function] = describe(name);
  }
  is_found = true;
  return true;
}

}  // namespace

bool is_hip_loaded() { return is_found || inject::LoadedLibrary("libamdhip64.").handle() != nullptr; }

void hip_follow_demand() {
  const bool wanted =
      inject::may_call_be_wanted(inject::Api::kHip, true) || inject::is_work_wanted() || inject::is_paused();
  const std::lock_guard lock(inject::per_process<HipLock>().mutex);
  if ((!wanted && !is_hooked) || !find_hip()) return;
  if (hip.register_tracer == nullptr) {
    set_legacy_hooks(wanted);
  } else if (!is_hooked.exchange(true)) {
    hip.register_tracer(on_trace);
  }
}

const char* hip_function_name(uint32_t function) {
  const std::lock_guard lock(inject::per_process<HipLock>().mutex);
  return function < kMaxFunctions && find_hip() ? hip.functions[function].name : nullptr;
}

bool is_hip_flag_set(const char* name, bool by_default) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strcmp(value, "true") == 0 || std::strtol(value, nullptr, 10) != 0
                          : by_default;
}

void note_launch_outside_hip() {
  static std::atomic<bool> has_said{false};
  if (!is_hooked.load(std::memory_order_relaxed) || has_said.load(std::memory_order_relaxed) ||
      has_said.exchange(true))
    return;
  inject::notice(
      "some kernels lead to no HIP call: they were launched through HSA, or with AMD_DIRECT_DISPATCH=0, or "
      "AMD's libroctracer64 has taken HIP's one hook, which gputap's own copy would share");
}

}  // namespace gputap::hsa
