// The CUPTI functions that would disturb gputap. The agent is preloaded, so a guest that is linked to
// libcupti calls these, and core/lookups.cpp hands them to one that asks for them by name. They go straight
// to its own library where gputap is not using that one.

#include <atomic>

#include "inject/backends/cuda/backend.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"
#include "inject/core/host.h"
#include "inject/core/libraries.h"

namespace gputap::cuda {
namespace {

void* guest_library(const void* caller) {
  static std::atomic<void*> found{nullptr};
  if (found.load() == nullptr) {
    if (const void* symbol = inject::find_shadowed("cuptiGetVersion", caller))
      found.store(inject::pin_library_of(symbol));
  }
  return found.load();
}

template <class Shared, class... Parameters>
CUptiResult enter(const char* name, const void* caller, Shared&& shared, Parameters... arguments) {
  CUptiResult result = CUPTI_ERROR_NOT_INITIALIZED;
  inject::guarded([&] {
    void* library = guest_library(caller);
    if (library == nullptr) return;
    static std::atomic<CUptiResult (*)(Parameters...)> known{nullptr};
    auto* real = known.load();
    if (real == nullptr && inject::find_function(library, name, real)) known = real;
    // A guest may come before CUDA has started. gputap then starts first, on the guest's library.
    result = CUPTI_ERROR_NOT_SUPPORTED;
    if (real != nullptr) result = start_backend(library) == library ? shared() : real(arguments...);
  });
  return result;
}

}  // namespace
}  // namespace gputap::cuda

using namespace gputap::cuda;

#define GPUTAP_ENTER(shared, ...) \
  enter(__func__, __builtin_return_address(0), [&] { return shared; } __VA_OPT__(, ) __VA_ARGS__)

GPUTAP_EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                         void* user) {
  return GPUTAP_ENTER(cupti_proxy_subscribe(handle, callback, user), handle, callback, user);
}

#if CUPTI_API_VERSION < 130000
struct CUpti_SubscriberParams;
#endif

GPUTAP_EXPORT CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                            void* user, CUpti_SubscriberParams* options) {
  return GPUTAP_ENTER(cupti_proxy_subscribe(handle, callback, user), handle, callback, user, options);
}

GPUTAP_EXPORT CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  return GPUTAP_ENTER(cupti_proxy_unsubscribe(), handle);
}

GPUTAP_EXPORT CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                              CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return GPUTAP_ENTER(cupti_proxy_enable_callback(enable != 0, domain, id), enable, handle, domain, id);
}

GPUTAP_EXPORT CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                                            CUpti_CallbackDomain domain) {
  return GPUTAP_ENTER(cupti_proxy_enable_domain(enable != 0, domain), enable, handle, domain);
}

GPUTAP_EXPORT CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle) {
  return GPUTAP_ENTER(cupti_proxy_enable_all_domains(enable != 0), enable, handle);
}

GPUTAP_EXPORT CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                                         CUpti_BuffersCallbackCompleteFunc complete) {
  return GPUTAP_ENTER(cupti_proxy().register_buffers(request, complete), request, complete);
}

GPUTAP_EXPORT CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(cupti_proxy().enable(kind), kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(cupti_proxy().disable(kind), kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(cupti_proxy().enable(kind, true), kind);
}

// A guest gets the records of all contexts, as gputap does.
GPUTAP_EXPORT CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(cupti_proxy().enable(kind), context, kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(cupti_proxy().disable(kind), context, kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream,
                                                            size_t* dropped) {
  return GPUTAP_ENTER(cupti_proxy().take_dropped(dropped), context, stream, dropped);
}

GPUTAP_EXPORT CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return GPUTAP_ENTER(cupti_proxy().flush(flags), flags);
}

GPUTAP_EXPORT CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size,
                                                    void* value) {
  return GPUTAP_ENTER(cupti_proxy().set_attribute(attribute, size, value), attribute, size, value);
}

GPUTAP_EXPORT CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return GPUTAP_ENTER(cupti_proxy().choose_clock(clock), clock);
}

GPUTAP_EXPORT CUptiResult cuptiGetTimestamp(uint64_t* time) {
  return GPUTAP_ENTER(cupti_proxy().read_clock(time), time);
}

GPUTAP_EXPORT CUptiResult cuptiFinalize() { return GPUTAP_ENTER(cupti_proxy().finalize()); }

// From 13.2 on, CUPTI has these for each subscriber, and refuses a mix of them and the others. They are
// defined under names of their own, since only some toolkits declare them.
#define GPUTAP_PER_SUBSCRIBER(name, shared, parameters, ...)                                    \
  GPUTAP_EXPORT CUptiResult per_subscriber_##name parameters __asm__(#name "_v2");              \
  CUptiResult per_subscriber_##name parameters {                                                \
    return enter(                                                                               \
        #name "_v2", __builtin_return_address(0), [&] { return shared; }, handle, __VA_ARGS__); \
  }
using Handle = CUpti_SubscriberHandle;

GPUTAP_PER_SUBSCRIBER(cuptiActivityRegisterCallbacks, cupti_proxy().register_buffers(request, complete),
                      (Handle handle, CuptiProxy::Request request, CuptiProxy::Complete complete), request,
                      complete)
GPUTAP_PER_SUBSCRIBER(cuptiActivityEnable, cupti_proxy().enable(kind),
                      (Handle handle, CUpti_ActivityKind kind, void* fields), kind, fields)
GPUTAP_PER_SUBSCRIBER(cuptiActivityEnableAndDump, cupti_proxy().enable(kind, true),
                      (Handle handle, CUpti_ActivityKind kind, void* fields), kind, fields)
GPUTAP_PER_SUBSCRIBER(cuptiActivityDisable, cupti_proxy().disable(kind),
                      (Handle handle, CUpti_ActivityKind kind, void* fields), kind, fields)
GPUTAP_PER_SUBSCRIBER(cuptiActivitySetAttribute, cupti_proxy().set_attribute(attribute, size, value),
                      (Handle handle, CUpti_ActivityAttribute attribute, size_t* size, void* value),
                      attribute, size, value)
GPUTAP_PER_SUBSCRIBER(cuptiActivityGetNextRecord, cupti.cuptiActivityGetNextRecord(buffer, size, record),
                      (Handle handle, uint8_t* buffer, size_t size, CUpti_Activity** record), buffer, size,
                      record)
GPUTAP_PER_SUBSCRIBER(cuptiActivityGetNumDroppedRecords, cupti_proxy().take_dropped(dropped),
                      (Handle handle, CUcontext context, uint32_t stream, size_t* dropped), context, stream,
                      dropped)
GPUTAP_PER_SUBSCRIBER(cuptiGetTimestamp, cupti_proxy().read_clock(time), (Handle handle, uint64_t* time),
                      time)
