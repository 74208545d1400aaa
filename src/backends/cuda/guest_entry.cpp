// The CUPTI functions that would disturb gputap. The agent is preloaded, so a guest that is linked to
// libcupti calls these. They go straight to its own library where gputap is not using that one.

#include <atomic>

#include "agent/host.h"
#include "agent/libraries.h"
#include "backends/cuda/backend.h"
#include "backends/cuda/cupti_library.h"
#include "backends/cuda/guest.h"

namespace gputap::cuda {
namespace {

void* guest_library(const void* caller) {
  static std::atomic<void*> found{nullptr};
  if (found.load() == nullptr) {
    if (const void* symbol = agent::find_shadowed("cuptiGetVersion", caller))
      found.store(agent::pin_library_of(symbol));
  }
  return found.load();
}

template <class Shared, class... Parameters>
CUptiResult enter(const char* name, const void* caller, Shared&& shared, Parameters... arguments) {
  CUptiResult result = CUPTI_ERROR_NOT_INITIALIZED;
  agent::guarded([&] {
    void* library = guest_library(caller);
    if (library == nullptr) return;
    // A guest may come before CUDA has started. gputap then starts first, on the guest's library.
    CUptiResult (*real)(Parameters...) = nullptr;
    if (start_backend(library) == library) {
      result = shared();
    } else if (agent::find_function(library, name, real)) {
      result = real(arguments...);
    }
  });
  return result;
}

// gputap's buffers are the only ones that CUPTI sees.
bool describes_buffers(CUpti_ActivityAttribute attribute) {
  return attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
         attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER;
}

}  // namespace
}  // namespace gputap::cuda

using namespace gputap::cuda;

#define GPUTAP_ENTER(shared, ...) \
  enter(__func__, __builtin_return_address(0), [&] { return shared; } __VA_OPT__(, ) __VA_ARGS__)

GPUTAP_EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                         void* user) {
  return GPUTAP_ENTER(subscribe_guest(handle, callback, user), handle, callback, user);
}

#if CUPTI_API_VERSION < 130000
struct CUpti_SubscriberParams;
#endif

GPUTAP_EXPORT CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                            void* user, CUpti_SubscriberParams* options) {
  return GPUTAP_ENTER(subscribe_guest(handle, callback, user), handle, callback, user, options);
}

GPUTAP_EXPORT CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  return GPUTAP_ENTER(unsubscribe_guest(), handle);
}

GPUTAP_EXPORT CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                              CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return GPUTAP_ENTER(enable_guest_callback(enable != 0, domain, id), enable, handle, domain, id);
}

GPUTAP_EXPORT CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                                            CUpti_CallbackDomain domain) {
  return GPUTAP_ENTER(enable_guest_domain(enable != 0, domain), enable, handle, domain);
}

GPUTAP_EXPORT CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle) {
  return GPUTAP_ENTER(enable_all_guest_domains(enable != 0), enable, handle);
}

GPUTAP_EXPORT CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                                         CUpti_BuffersCallbackCompleteFunc complete) {
  return GPUTAP_ENTER(guest().register_buffers(request, complete), request, complete);
}

GPUTAP_EXPORT CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(guest().enable(kind), kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return GPUTAP_ENTER(guest().disable(kind), kind);
}

GPUTAP_EXPORT CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return GPUTAP_ENTER(guest().flush(flags), flags);
}

GPUTAP_EXPORT CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size,
                                                    void* value) {
  return GPUTAP_ENTER(
      describes_buffers(attribute) ? CUPTI_SUCCESS : cupti.cuptiActivitySetAttribute(attribute, size, value),
      attribute, size, value);
}

GPUTAP_EXPORT CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return GPUTAP_ENTER(guest().choose_clock(clock), clock);
}

GPUTAP_EXPORT CUptiResult cuptiGetTimestamp(uint64_t* time) {
  return GPUTAP_ENTER(guest().read_clock(time), time);
}

GPUTAP_EXPORT CUptiResult cuptiFinalize() { return GPUTAP_ENTER(guest().finalize()); }
