// The floor for any tool built on CUPTI: an injected client that asks for what gputap records by default,
// as activity records, and only counts them. It links no libcupti: preload one.
//
// BARE_CUPTI names other parts of CUPTI to use, to see what each costs.

#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

#include "base/system.h"
#include "base/words.h"
#include "inject/backends/cuda/activity_records.h"
#include "inject/backends/cuda/function_table.h"
#include "schema/ticks.h"

namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;

std::atomic<long> kernels{0};
std::mutex mutex;
std::vector<uint8_t*>& spare = *new std::vector<uint8_t*>;

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::lock_guard lock(mutex);
  if (spare.empty()) spare.push_back(static_cast<uint8_t*>(std::calloc(kBufferBytes, 1)));
  *buffer = spare.back();
  spare.pop_back();
  *size = kBufferBytes;
  *max_records = 0;
}

void complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t valid) {
  long count = 0;
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
    count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? 1 : 0;
  }
  kernels += count;
  std::memset(buffer, 0, valid);
  const std::lock_guard lock(mutex);
  spare.push_back(buffer);
}

void enable_calls(CUpti_CallbackDomain domain, CUptiResult (*enable)(CUpti_CallbackId, uint8_t)) {
  for (CUpti_CallbackId id = 1; id < gputap::cuda::kCallbackIds; ++id) {
    const char* name = nullptr;
    const bool exists = cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr;
    if (exists && gputap::cuda::role_of(name) != gputap::cuda::Role::kOther) enable(id, 1);
  }
}

bool uses(std::string_view part) {
  const std::string_view chosen = gputap::environment_value("BARE_CUPTI");
  return gputap::contains(chosen.empty() ? "kinds+calls" : chosen, part);
}

void set_attribute(CUpti_ActivityAttribute attribute, uint8_t value) {
  size_t size = sizeof value;
  cuptiActivitySetAttribute(attribute, &size, &value);
}

void subscribe(bool to_runtime) {
  CUpti_SubscriberHandle subscriber = nullptr;
  cuptiSubscribe(
      &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  if (to_runtime) cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

// Once, when the program first waits for a stream.
void switch_on_and_off_later() {
  CUpti_SubscriberHandle subscriber = nullptr;
  cuptiSubscribe(
      &subscriber,
      [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
        static std::atomic<bool> is_done{false};
        if (is_done.exchange(true)) return;
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
      },
      nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                      CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020);
}

}  // namespace

extern "C" int InitializeInjection() {
  cuptiActivityRegisterTimestampCallback(
      [] { return gputap::wire::read_ticks(gputap::wire::ClockSource::kCycleCounter); });
  set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
  if (uses("device-buffers")) set_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, 0);
  if (uses("thread-buffers")) set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, 1);
  cuptiActivityRegisterCallbacks(request, complete);
  if (uses("kernels")) cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (uses("fills")) cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
  for (const CUpti_ActivityKind kind : gputap::cuda::kActivityKinds) {
    if (uses("kinds")) cuptiActivityEnable(kind);
    if (uses("switched-off")) cuptiActivityDisable(kind);
  }
  if (uses("whole-graphs")) cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  if (uses("callback")) subscribe(uses("both"));
  if (uses("later")) switch_on_and_off_later();
  if (uses("calls")) {
    enable_calls(CUPTI_CB_DOMAIN_DRIVER_API,
                 [](CUpti_CallbackId id, uint8_t on) { return cuptiActivityEnableDriverApi(id, on); });
    enable_calls(CUPTI_CB_DOMAIN_RUNTIME_API,
                 [](CUpti_CallbackId id, uint8_t on) { return cuptiActivityEnableRuntimeApi(id, on); });
  }
  (void)std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("%ld kernels seen\n", kernels.load());
  });
  return 1;
}
