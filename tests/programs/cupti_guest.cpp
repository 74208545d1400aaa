// A profiler inside the application, which calls CUPTI in the order that PyTorch's does.

#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/system.h"

namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;

CUpti_TimestampCallbackFunc own_clock = [] { return gputap::clock_ns(CLOCK_REALTIME); };
CUpti_SubscriberHandle subscriber = nullptr;
uint64_t started = 0;
std::atomic<int> buffers_out{0};
std::atomic<int> kernels{0};
std::atomic<int> kernels_in_window{0};
std::atomic<int> callbacks{0};

void check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  dprintf(STDERR_FILENO, "the guest got CUPTI error %d\n", result);
  _exit(98);
}

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *max_records = 0;
  ++buffers_out;
}

void complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t valid) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    ++kernels;
    kernels_in_window +=
        started <= kernel->start && kernel->start <= kernel->end && kernel->end <= own_clock() ? 1 : 0;
  }
  std::free(buffer);
  --buffers_out;
}

// CUPTI 13.2's functions for each subscriber.
struct OwnFunctions {
  CUptiResult (*register_callbacks)(CUpti_SubscriberHandle, void (*)(uint8_t**, size_t*, size_t*, void*),
                                    void (*)(uint8_t*, size_t, size_t, void*));
  CUptiResult (*enable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void*);
  CUptiResult (*disable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void*);
  CUptiResult (*set_attribute)(CUpti_SubscriberHandle, int, size_t*, void*);
} own{};

// As it was linked, unless guest_api says otherwise.
struct Functions {
  decltype(&cuptiSubscribe) subscribe = cuptiSubscribe;
  decltype(&cuptiEnableCallback) enable_callback = cuptiEnableCallback;
  decltype(&cuptiEnableDomain) enable_domain = cuptiEnableDomain;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks = cuptiActivityRegisterCallbacks;
  decltype(&cuptiActivityRegisterTimestampCallback) set_clock = cuptiActivityRegisterTimestampCallback;
  decltype(&cuptiActivityEnable) enable = cuptiActivityEnable;
  decltype(&cuptiActivityDisable) disable = cuptiActivityDisable;
  decltype(&cuptiActivityFlushAll) flush = cuptiActivityFlushAll;
} api;

void* cupti_handle() {
  Dl_info cupti{};
  dladdr(reinterpret_cast<void*>(cuptiGetVersion), &cupti);
  return dlopen(cupti.dli_fname, RTLD_NOW);
}

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  check(function != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED);
}

void use_own_functions(void* library) {
  find(library, "cuptiActivityRegisterCallbacks_v2", own.register_callbacks);
  find(library, "cuptiActivityEnable_v2", own.enable);
  find(library, "cuptiActivityDisable_v2", own.disable);
  find(library, "cuptiActivitySetAttribute_v2", own.set_attribute);
  api.register_callbacks = [](auto, auto) {
    // Records with chosen fields must be refused.
    uint8_t yes = 1;
    size_t size = sizeof yes;
    if (own.set_attribute(subscriber, 11, &size, &yes) == CUPTI_SUCCESS) return CUPTI_ERROR_UNKNOWN;
    return own.register_callbacks(
        subscriber,
        [](uint8_t** buffer, size_t* bytes, size_t* most, void*) { request(buffer, bytes, most); },
        [](uint8_t* buffer, size_t bytes, size_t valid, void*) {
          complete(nullptr, 0, buffer, bytes, valid);
        });
  };
  api.set_clock = [](CUpti_TimestampCallbackFunc clock) {
    size_t size = sizeof clock;
    return own.set_attribute(subscriber, 22, &size, &clock);
  };
  api.enable = [](CUpti_ActivityKind kind) { return own.enable(subscriber, kind, nullptr); };
  api.disable = [](CUpti_ActivityKind kind) { return own.disable(subscriber, kind, nullptr); };
}

void on_callback(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data) {
  callbacks += static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_EXIT ? 1 : 0;
}

}  // namespace

// "dlsym" asks libcupti's handle, as JAX and ctypes do, and "v2" takes the functions for each subscriber.
extern "C" void guest_api(const char* how) {
  const std::string_view words = how;
  void* library = words.starts_with("dlsym") ? cupti_handle() : RTLD_DEFAULT;
  find(library, "cuptiSubscribe", api.subscribe);
  find(library, "cuptiEnableCallback", api.enable_callback);
  find(library, "cuptiEnableDomain", api.enable_domain);
  find(library, "cuptiActivityRegisterCallbacks", api.register_callbacks);
  find(library, "cuptiActivityRegisterTimestampCallback", api.set_clock);
  find(library, "cuptiActivityEnable", api.enable);
  find(library, "cuptiActivityDisable", api.disable);
  find(library, "cuptiActivityFlushAll", api.flush);
  if (words.ends_with("v2")) use_own_functions(library);
}

extern "C" void guest_dropped(const char* /*nothing*/) {
  size_t dropped = 0;
  check(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
  dprintf(STDOUT_FILENO, "%zu\n", dropped);
}

extern "C" void guest_start(const char* clock) {
  if (subscriber == nullptr) check(api.subscribe(&subscriber, on_callback, nullptr));
  check(
      api.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  if (std::string_view(clock) == "cycles") {
    own_clock = []() -> uint64_t { return __builtin_ia32_rdtsc(); };
    check(api.set_clock(own_clock));
  }
  started = own_clock();
  check(api.register_callbacks(request, complete));
  check(api.enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  gputap::sleep_ns(gputap::kMillisecond);
}

// Says how many kernels it saw, how many of them within its window by its clock, and how many launches.
extern "C" void guest_stop(const char* how) {
  gputap::sleep_ns(gputap::kMillisecond);
  check(api.disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  check(api.enable_domain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  if (buffers_out != 0) check(api.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  if (std::string_view(how) == "finalize") {
    check(cuptiFinalize());
    subscriber = nullptr;
  }
  dprintf(STDOUT_FILENO, "%d %d %d\n", kernels.exchange(0), kernels_in_window.exchange(0),
          callbacks.exchange(0));
}

// Takes the buffers by a way that passes the agent by, as a copy of CUPTI that is linked statically does.
extern "C" void guest_steal(const char* /*nothing*/) {
  const auto libc_dlsym = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  void* function = libc_dlsym(cupti_handle(), "cuptiActivityRegisterCallbacks");
  // The buffers that come back may be gputap's, so none is freed.
  alignas(8) static std::array<uint8_t, kBufferBytes> only;
  const CUpti_BuffersCallbackRequestFunc lend = [](uint8_t** buffer, size_t* size, size_t* max_records) {
    *buffer = only.data();
    *size = only.size();
    *max_records = 0;
  };
  const CUpti_BuffersCallbackCompleteFunc ignore = [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {};
  check(reinterpret_cast<decltype(&cuptiActivityRegisterCallbacks)>(function)(lend, ignore));
}
