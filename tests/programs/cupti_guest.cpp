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

void on_callback(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data) {
  callbacks += static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_EXIT ? 1 : 0;
}

}  // namespace

extern "C" void guest_start(const char* clock) {
  if (subscriber == nullptr) check(cuptiSubscribe(&subscriber, on_callback, nullptr));
  check(
      cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  if (std::string_view(clock) == "cycles") {
    own_clock = []() -> uint64_t { return __builtin_ia32_rdtsc(); };
    check(cuptiActivityRegisterTimestampCallback(own_clock));
  }
  started = own_clock();
  check(cuptiActivityRegisterCallbacks(request, complete));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  gputap::sleep_ns(gputap::kMillisecond);
}

// Says how many kernels it saw, how many of them within its window by its clock, and how many launches.
extern "C" void guest_stop(const char* how) {
  gputap::sleep_ns(gputap::kMillisecond);
  check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  check(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  if (buffers_out != 0) check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  if (std::string_view(how) == "finalize") {
    check(cuptiFinalize());
    subscriber = nullptr;
  }
  dprintf(STDOUT_FILENO, "%d %d %d\n", kernels.exchange(0), kernels_in_window.exchange(0),
          callbacks.exchange(0));
}

// Takes the buffers by a way that passes the dynamic linker by.
extern "C" void guest_steal(const char* /*nothing*/) {
  Dl_info cupti{};
  dladdr(reinterpret_cast<void*>(cuptiGetVersion), &cupti);
  void* function = dlsym(dlopen(cupti.dli_fname, RTLD_NOW), "cuptiActivityRegisterCallbacks");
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
