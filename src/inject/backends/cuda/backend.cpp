// Starts CUPTI, and fetches its records every round.

#include "inject/backends/cuda/backend.h"

#include <mutex>

#include "base/system.h"
#include "inject/backends/cuda/activity_buffers.h"
#include "inject/backends/cuda/assertion_text.h"
#include "inject/backends/cuda/callbacks.h"
#include "inject/backends/cuda/counting.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"
#include "inject/backends/cuda/devices.h"
#include "inject/backends/cuda/failures.h"
#include "inject/backends/cuda/function_table.h"
#include "inject/backends/cuda/graphs.h"
#include "inject/backends/cuda/inspection.h"
#include "inject/backends/cuda/memory_records.h"
#include "inject/backends/cuda/patching/warp_tracer.h"
#include "inject/backends/cuda/streams.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/core/agent.h"
#include "inject/core/collector.h"
#include "inject/core/libraries.h"
#include "inject/core/window.h"

namespace gputap::cuda {
namespace {

// A graph node that has been the oldest work for this long gets a Launch record, in case it hangs.
constexpr uint64_t kAnnounceAfter = 100 * kMillisecond;
// Behind a kernel that never ends, CUPTI holds every later record. Past both of these they are forced out,
// which costs the times of the work that is still open.
constexpr uint64_t kForceAfter = 5 * kSecond;
constexpr size_t kForceAboveBytes = size_t{32} << 20;
constexpr int kSilentRoundsUntilDeaf = 3;

ActivityBuffers& buffers() { return inject::per_process<ActivityBuffers>(); }

void on_buffer_requested(uint8_t** data, size_t* size, size_t* max_records) {
  std::span<uint8_t> buffer;
  inject::guarded([&] { buffer = buffers().lend(); });
  *data = buffer.data();
  *size = buffer.size();
  *max_records = 0;
}

void on_buffer_completed(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* data, size_t /*size*/,
                         size_t valid) {
  inject::guarded([&] { cupti_proxy().offer_records({data, valid}); });
  inject::guarded([&] { buffers().take_back(data, valid); });
}

void on_any_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  // A module can be loaded within one of gputap's own calls too.
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED) keep_cubin(data);
  if (is_in_own_call) return;
  on_callback(domain, id, data);
  cupti_proxy_pass_callback(domain, id, data);
}

// The collector thread's view.
class Collection {
 public:
  bool run(inject::Round round);

 private:
  void watch_for_takeover(bool launched, const ActivityBuffers::Held& held);
  void watch_for_stall(const ActivityBuffers::Held& held);

  bool has_open_graphs_ = false;
  ActivityBuffers::Held previous_;
  int silent_rounds_ = 0;
  uint64_t progress_ns_ = clock_ns();
  bool has_announced_ = false;
};

bool Collection::run(inject::Round round) {
  describe_devices();
  collect_counters(round);
  const Time begin = inject::now();
  const RecentLaunches launches = take_recent_launches();
  const bool may_rest = is_ready_to_rest();

  // Records of a client that has taken over are not ours to force out.
  const bool is_last = round == inject::Round::kLast && silent_rounds_ < kSilentRoundsUntilDeaf;
  if (has_recorded_managed_memory()) trace_page_migration();
  if (is_last) flush_page_migration();
  buffers().set_exiting(is_last);
  cupti.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  buffers().set_exiting(false);
  const ActivityBuffers::Held held = buffers().read_held();
  cupti_proxy().count_dropped();
  watch_for_lost_migrations();

  has_open_graphs_ = has_open_graphs_ || launches.graphs;
  if (has_open_graphs_ && held.buffers == 0 && !is_last && !has_faulted()) {
    if (inject::Writer out; out)
      has_open_graphs_ =
          !out.write_detail(wire::GraphsFinished{begin, may_graphs_be_empty() ? uint8_t{1} : uint8_t{0}});
  }
  watch_for_takeover(launches.kernels, held);
  watch_for_stall(held);
  if (may_rest) rest(held.buffers != 0);
  previous_ = held;
  return held.buffers != 0;
}

// A client that reaches CUPTI without the dynamic linker can replace our buffer callbacks unseen.
void Collection::watch_for_takeover(bool launched, const ActivityBuffers::Held& held) {
  if (held.lent != previous_.lent) {
    if (std::exchange(silent_rounds_, 0) >= kSilentRoundsUntilDeaf) set_deaf(false);
  } else if (launched && ++silent_rounds_ == kSilentRoundsUntilDeaf) {
    set_deaf(true);
    inject::report_gap(
        "another profiler in the process took over CUPTI's records; kernels are missing from here on");
  }
}

void Collection::watch_for_stall(const ActivityBuffers::Held& held) {
  const uint64_t now = clock_ns();
  if (held.buffers == 0 || held.records_read != previous_.records_read) {
    progress_ns_ = now;
    has_announced_ = false;
  } else if (!has_announced_ && now - progress_ns_ >= kAnnounceAfter) {
    buffers().announce_oldest_graph_node();
    has_announced_ = true;
  } else if (now - progress_ns_ >= kForceAfter && held.lent != previous_.lent &&
             buffers().held_bytes() > kForceAboveBytes) {
    inject::notice(
        "a kernel has run for seconds while later records piled up in CUPTI; gave up its times to free them");
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
}

bool collect(inject::Round round) { return inject::per_process<Collection>().run(round); }

void start_cupti(void* library) {
  open_cupti(library);
  // The subscription is the lock that CUPTI's clients agree on, so it comes first.
  check(cupti.cuptiSubscribe(&cupti.subscriber, on_any_callback, nullptr), "subscribe to CUPTI");
  try {
    // CUPTI's own clock is CLOCK_REALTIME, which can step. These must be chosen before any kind is enabled.
    check(cupti.cuptiActivityRegisterTimestampCallback([] { return inject::now().value; }),
          "set CUPTI's clock");
    uint8_t zeroed = 1;
    size_t size = sizeof zeroed;
    cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
    choose_fault_detail();
    check(cupti.cuptiActivityRegisterCallbacks(on_buffer_requested, on_buffer_completed),
          "give CUPTI buffers");
    find_effects();
    inject::call_before_windows(switch_tracing_on);
  } catch (...) {
    cupti.cuptiUnsubscribe(cupti.subscriber);
    throw;
  }
  enable_lasting_callbacks();
  start_inspecting();
}

// The Sanitizer's library and CUPTI cannot both serve one process.
bool is_patching_run() {
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  return counting != nullptr && counting->inspecting().patches != 0;
}

// Starting CUPTI can start the driver, which then calls InitializeInjection on the same thread.
struct StartLock {
  std::recursive_mutex mutex;
};
// Both are guarded by StartLock, and inherited through fork along with CUPTI's own state.
bool has_tried = false;
bool is_running = false;

// The user's own CUDA_INJECTION64_PATH, which `record` moved aside.
void start_next_injection() {
  const std::string path(environment_value(wire::kNextInjectionVariable));
  if (path.empty()) return;
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  int (*initialize)() = nullptr;
  if (library != nullptr && inject::find_function(library, "InitializeInjection", initialize)) {
    initialize();
  } else {
    inject::notice("cannot start your CUDA_INJECTION64_PATH, " + path);
  }
}

void start_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) dlerror();
  CUresult (*initialize)(unsigned) = nullptr;
  if (driver == nullptr || !inject::find_function(driver, "cuInit", initialize) ||
      initialize(0) != CUDA_SUCCESS)
    return;
  if (start_backend(nullptr) != nullptr) inject::start_polling(kCollector);
}

void follow_demand() {
  const std::lock_guard lock(inject::per_process<StartLock>().mutex);
  if (is_running) renew_callbacks();
}

GPUTAP_REGISTER_COLLECTOR(kCollector);

}  // namespace

constexpr inject::Collector kCollector{.backend = Backend::kCuda,
                                       .start = start_driver,
                                       .poll = collect,
                                       .set_demand = follow_demand,
                                       .settle_counters = settle_counters,
                                       .can_count = [] { return true; },
                                       .counter_library = library_in_use};

void* start_backend(void* library) noexcept {
  if (!inject::is_recording()) return nullptr;
  const inject::SystemCallScope scope;
  void* in_use = nullptr;
  inject::guarded([&] {
    const std::lock_guard lock(inject::per_process<StartLock>().mutex);
    if (!is_patching_run() && !std::exchange(has_tried, true)) {
      try {
        start_cupti(library);
        is_running = true;
      } catch (const std::runtime_error& error) {
        inject::light_period() != 0
            ? inject::notice(std::string("CUDA stays at the light depth: ") + error.what())
            : inject::report_gap(std::string("CUDA is not recorded: ") + error.what());
      }
    }
    if (is_running) in_use = cupti.library;
  });
  return in_use;
}

void* library_in_use() {
  const std::lock_guard lock(inject::per_process<StartLock>().mutex);
  return is_running ? cupti.library : nullptr;
}

std::optional<uint64_t> queue_of_stream(void* stream) noexcept {
  std::optional<uint64_t> queue;
  inject::guarded([&] {
    if (library_in_use() == nullptr) return;
    const OwnCalls own;
    if (const Maybe32 number = queue_of(static_cast<CUstream>(stream))) queue = *number;
  });
  return queue;
}

}  // namespace gputap::cuda

// The driver calls this while it starts, because CUDA_INJECTION64_PATH names the agent. Polling
// starts only once it has: a process that has not started CUDA, or a child forked after that, must not flush.
GPUTAP_EXPORT int InitializeInjection() {
  using namespace gputap;
  const bool is_light = inject::has_recorder() && inject::light_period() != 0;
  if (!is_light && cuda::start_backend(nullptr) != nullptr) {
    inject::guarded([] {
      cuda::allow_device_graphs();
      cuda::listen_for_assertions();
      // Again, for the child of a process in which a guest had started CUPTI.
      inject::call_before_windows(cuda::switch_tracing_on);
      inject::start_polling(cuda::kCollector);
    });
  }
  if constexpr (GPUTAP_HAS_PATCHES != 0) {
    inject::guarded([] {
      if (inject::has_recorder() && cuda::is_patching_run()) cuda::start_warp_tracer();
    });
  }
  inject::guarded(cuda::start_next_injection);
  return 1;
}
