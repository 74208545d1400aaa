#include <array>
#include <atomic>

#include "inject/backends/cuda/callbacks.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"
#include "inject/backends/cuda/function_table.h"
#include "inject/core/collector.h"

namespace gputap::cuda {
namespace {

std::atomic<CUpti_CallbackFunc> guest_callback{nullptr};
std::atomic<void*> guest_user{nullptr};
std::array<std::array<std::atomic<bool>, kCallbackIds>, kCallbackDomains> guest_enabled{};

bool is_in_range(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return domain != CUPTI_CB_DOMAIN_INVALID && static_cast<uint32_t>(domain) < kCallbackDomains &&
         id < kCallbackIds;
}

}  // namespace

CUptiResult cupti_proxy_subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user) {
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  // A null callback still takes the subscription.
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  CUpti_CallbackFunc none = nullptr;
  if (!guest_callback.compare_exchange_strong(none, callback != nullptr ? callback : ignore)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  guest_user.store(user);
  *handle = cupti.subscriber;
  return CUPTI_SUCCESS;
}

CUptiResult cupti_proxy_unsubscribe() {
  cupti_proxy_enable_all_domains(false);
  return guest_callback.exchange(nullptr) != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cupti_proxy_enable_callback(bool enable, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (!is_in_range(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
  if (guest_enabled[domain][id].exchange(enable) == enable || (!enable && needs_callback(domain, id)))
    return CUPTI_SUCCESS;
  const CUptiResult result = cupti.cuptiEnableCallback(enable ? 1 : 0, cupti.subscriber, domain, id);
  if (result != CUPTI_SUCCESS) guest_enabled[domain][id].store(false);
  return result;
}

CUptiResult cupti_proxy_enable_domain(bool enable, CUpti_CallbackDomain domain) {
  if (!is_in_range(domain, 0)) return CUPTI_ERROR_INVALID_PARAMETER;
  // One at a time, to leave gputap's own alone. CUPTI refuses the ids that it does not have.
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) cupti_proxy_enable_callback(enable, domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cupti_proxy_enable_all_domains(bool enable) {
  for (uint32_t domain = 1; domain < kCallbackDomains; ++domain) {
    cupti_proxy_enable_domain(enable, static_cast<CUpti_CallbackDomain>(domain));
  }
  return CUPTI_SUCCESS;
}

bool cupti_proxy_has_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return guest_enabled[domain][id];
}

void cupti_proxy_pass_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackFunc callback = guest_callback.load(std::memory_order_acquire);
  if (callback == nullptr || !is_in_range(domain, id) || inject::on_collector_thread()) return;
  if (guest_enabled[domain][id].load(std::memory_order_acquire))
    callback(guest_user.load(), domain, id, data);
}

}  // namespace gputap::cuda
