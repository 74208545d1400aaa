#include "inject/backends/hsa/backend.h"

#include <mutex>

#include "base/system.h"
#include "inject/backends/hsa/call_tracing.h"
#include "inject/backends/hsa/clients.h"
#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/dispatch_counters.h"
#include "inject/backends/hsa/faults.h"
#include "inject/backends/hsa/hip.h"
#include "inject/backends/hsa/memory.h"
#include "inject/backends/hsa/metric_list.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "inject/backends/hsa/queues.h"
#include "inject/backends/hsa/runtime_library.h"
#include "inject/backends/hsa/samplers.h"
#include "inject/backends/hsa/tracker.h"
#include "inject/backends/hsa/watches.h"
#include "schema/agent_api.h"
#include "schema/hsa_tools.h"

namespace gputap::hsa {
namespace {

struct Tool {
  // Guards the rest. The runtime holds its own start-up lock around OnLoad and OnUnload, so this is never
  // held while hsa_init or hsa_shut_down is called.
  std::mutex mutex;
  // How many of gputap's libraries the runtime has loaded as tools.
  int loads = 0;
  // The runtime's users, where a library will get no OnUnload from it. Otherwise 0.
  std::atomic<int> counted_users{0};
  const RootTable* root = nullptr;
  Layout layout;
  bool api_wants_queues = false;
  // Where gputap_initialize has started the runtime.
  std::unique_ptr<RuntimeLibrary> started;
};

Tool& tool() { return inject::per_process<Tool>(); }

bool collect_work(inject::Round round) {
  const AfterCall collect_at_once = [] { inject::guarded([] { tracker().collect(); }); };
  after_call = round == inject::Round::kLast ? collect_at_once : nullptr;
  if (round == inject::Round::kLast) samplers().stop();
  const bool is_under_way = tracker().collect();
  if (round == inject::Round::kLast) watches().flush();
  return is_under_way;
}

void begin_intercepting() {
  devices().scan(runtime, is_hip_loaded());
  set_devices_described(true);
  runtime.hsa_amd_profiling_async_copy_enable(true);
  inject::start_polling(kCollector);
  tracker().open();
  listen_for_faults();
  inject::set_property("hsa.way_in", "queues");
  if (tool().layout.has_unknown_functions())
    inject::report_gap(
        "this HSA runtime is newer than any that gputap knows, so what its new functions do is missing");
}

// HIP may be loaded long after the runtime has started, and then starts it once more.
hsa_status_t init_again() {
  look_for_opencl();
  inject::guarded([] {
    if (is_intercepting() && is_hip_loaded()) devices().scan(runtime, true);
    hip_follow_demand();
  });
  if (tool().counted_users != 0) ++tool().counted_users;
  return runtime.hsa_init();
}

void unload_tool();

// From ROCm 7 on, the runtime no longer converts times or destroys signals by when it unloads its tools.
hsa_status_t shut_down() {
  inject::guarded([] {
    tracker().collect();
    watches().flush();
    tracker().destroy_spare_signals();
    dispatch_counters().destroy_spare_profiles();
  });
  if (tool().counted_users != 0 && --tool().counted_users == 0) unload_tool();
  return runtime.hsa_shut_down();
}

void install(const RootTable& root) {
  tool().layout = Layout(root);
  runtime = read_tables(root, tool().layout);
  if (runtime.hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader) !=
      HSA_STATUS_SUCCESS)
    throw std::runtime_error("the runtime has no loader extension");
  Functions hooked = runtime;
  hooked.hsa_init = init_again;
  hooked.hsa_shut_down = shut_down;
  hook_queues(hooked);
  hook_counted_queues(hooked);
  hook_packets(hooked, root.amd->major == 1);
  hook_copies(hooked);
  hook_memory(hooked);
  hook_code(hooked);
  hook_stream_callbacks(hooked);
  hook_waits(hooked);
  mode = Mode::kUndecided;
  if (inject::has_recorder() || tool().api_wants_queues || has_clients()) {
    begin_intercepting();
    mode = Mode::kIntercepting;
  }
  write_tables(root, tool().layout, traced(hooked, tool().layout));
  tool().root = &root;
}

// Needs the tool's mutex.
void try_install(void* table) {
  if (tool().root != nullptr) return;
  look_for_opencl();
  try {
    install(*static_cast<const RootTable*>(table));
  } catch (const std::runtime_error& error) {
    inject::report_gap(std::string("HSA is not recorded: ") + error.what());
  }
  hip_follow_demand();
}

bool variable_is(const char* name, std::string_view value) { return environment_value(name) == value; }

// The runtime's OnLoad, through each of gputap's libraries that it finds.
bool load_tool(void* table) {
  const inject::SystemCallScope scope;
  inject::guarded([&] {
    std::unique_lock lock(tool().mutex);
    if (tool().loads++ != 0) return;
    try_install(table);
    lock.unlock();
    if (is_intercepting()) tell_clients_of_start();
  });
  return true;
}

void unload_tool() {
  const inject::SystemCallScope scope;
  inject::guarded([] {
    // Before the lock, since writing may wait for a user's callback.
    tracker().collect();
    std::unique_lock lock(tool().mutex);
    if (tool().loads == 1) {
      lock.unlock();
      watches().abandon(std::nullopt);
      tell_clients_of_end();
      lock.lock();
    }
    if (tool().loads == 0 || --tool().loads != 0 || tool().root == nullptr) return;
    write_tables(*std::exchange(tool().root, nullptr), tool().layout, runtime);
    mode = Mode::kHipActivity;
    retire_meters();
    samplers().close();
    tracker().close();
    dispatch_counters().close();
    note_end_of_runtime();
    forget_queues();
    forget_kernels();
    forget_allocations();
    devices().clear();
    set_devices_described(false);
  });
}

// With the tool, where the program has it loaded and has not started it yet.
void start_runtime() {
  auto library = std::make_unique<RuntimeLibrary>();
  std::unique_lock lock(tool().mutex);
  tool().api_wants_queues = true;
  if (Mode undecided = Mode::kUndecided; mode == undecided) {
    begin_intercepting();
    mode.compare_exchange_strong(undecided, Mode::kIntercepting);
  }
  const bool is_tool_loaded = tool().loads != 0;
  lock.unlock();
  if (is_intercepting() || !library->is_loaded()) return;
  if (is_tool_loaded || library->is_running()) {
    describe_devices_once();
    return inject::notice(
        "HSA was in use before gputap_initialize, so only HIP's work is collected, without kernels' shapes "
        "and resources");
  }
  // ROCm 5.2 finds tools through the variable alone.
  const inject::TemporaryVariable tools(kHsaToolsVariable, hsa_tools_entry(inject::library_path_of(&runtime)),
                                        ' ');
  const inject::TemporaryVariable keep_tools(kHsaKeepToolsVariable, "1");
  const inject::TemporaryVariable interposition(kSdkInterpositionVariable, "0");
  if (library->functions().hsa_init() != HSA_STATUS_SUCCESS) return;
  lock.lock();
  tool().started = std::move(library);
}

void release_runtime() {
  std::unique_lock lock(tool().mutex);
  tool().api_wants_queues = false;
  const std::unique_ptr<RuntimeLibrary> started = std::move(tool().started);
  lock.unlock();
  if (started != nullptr) started->functions().hsa_shut_down();
}

void settle_counters() {
  if (!is_intercepting()) return;
  samplers().settle();
  dispatch_counters().settle();
}

// Whether hsa_init has succeeded, and has not been undone.
bool is_running() {
  // Clients ask in every callback, and looking for the library is slow.
  if (outermost_call != nullptr && outermost_call->api == inject::Api::kHip) return true;
  bool running = false;
  inject::guarded([&] {
    std::unique_lock lock(tool().mutex);
    running = tool().loads != 0;
    lock.unlock();
    running = running || RuntimeLibrary().is_running();
  });
  return running;
}

// `api` is the bit of HIP or HSA.
const char* function_name(uint32_t api, uint32_t function) {
  const char* name = nullptr;
  inject::guarded([&] {
    if (api == inject::bit_of(inject::Api::kHip)) {
      name = hip_function_name(function);
    } else {
      const std::lock_guard lock(tool().mutex);
      name = tool().layout.name(function);
    }
  });
  return name;
}

void* runtime_function(const char* name) {
  const std::lock_guard lock(tool().mutex);
  return tool().root != nullptr ? function_named(runtime, name) : nullptr;
}

constexpr HsaProfiling kProfiling{
    .is_ready = is_intercepting,
    .function = runtime_function,
    .create_queue = create_queue,
    .gpu_of_node = [](uint32_t node) { return devices().by_node(node).value_or(Device()).handle; },
    .list_metrics = list_metrics,
    .open_counters = open_counters,
    .open_trace = open_trace,
    .unload_at_shut_down = [] { tool().counted_users = 1; },
    .set_client =
        [](QueueClient* client) {
          queue_client = client;
          inject::renew_exit_handler();
        },
    .want_packets = [](bool wanted) { are_packets_wanted = wanted; },
    .flush =
        [] {
          bool has_waited = true;
          inject::guarded([&] { has_waited = watches().flush(); });
          return has_waited;
        }};

constexpr HsaHooks kToolHooks{load_tool,
                              unload_tool,
                              is_running,
                              function_name,
                              add_client,
                              [](uint64_t patience_ns) { tracker().wait_for_dispatches(patience_ns); },
                              []() -> const HsaProfiling& { return kProfiling; }};

GPUTAP_REGISTER_COLLECTOR(kCollector);

}  // namespace

constexpr inject::Collector kCollector{
    .backend = Backend::kHsa,
    .start = start_runtime,
    .release = release_runtime,
    .poll = collect_work,
    .set_demand = hip_follow_demand,
    .settle_counters = settle_counters,
    // Counters need the queues, which gputap has only where it was there before them.
    .can_count = is_intercepting,
    .tool = &kToolHooks};

// Above the SDK, gputap's signals would be moved from kernels to barriers whenever the SDK traces.
void go_beneath_sdk(void* table) {
  const inject::SystemCallScope scope;
  inject::guarded([&] {
    // Only where OnLoad and OnUnload will follow, and the SDK will intercept queues as the runtime provides.
    if (environment_value(kHsaToolsVariable).find("libgputap.so") == std::string_view::npos ||
        !variable_is(kHsaKeepToolsVariable, "1") || !variable_is(kSdkInterpositionVariable, "0"))
      return;
    const std::lock_guard lock(tool().mutex);
    try_install(table);
  });
}

}  // namespace gputap::hsa
