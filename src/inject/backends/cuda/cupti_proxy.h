// Sharing CUPTI with a profiler inside the application, such as torch.profiler.
//
// CUPTI serves one client. A second one is refused its subscription, and then silently takes the first
// one's buffers and clock, and switches its tracing off when it stops. So gputap stays the only client that
// CUPTI knows, and plays CUPTI to the guest: it passes callbacks on, and copies records into the guest's
// buffers. Both traces come out whole.
#pragma once

#include <cupti.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "inject/backends/cuda/cupti_proxy_clock.h"

namespace gputap::cuda {

CUptiResult cupti_proxy_subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user);
CUptiResult cupti_proxy_unsubscribe();
CUptiResult cupti_proxy_enable_callback(bool enable, CUpti_CallbackDomain domain, CUpti_CallbackId id);
CUptiResult cupti_proxy_enable_domain(bool enable, CUpti_CallbackDomain domain);
CUptiResult cupti_proxy_enable_all_domains(bool enable);
bool cupti_proxy_has_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void cupti_proxy_pass_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

// The guest's side of the activity API. Any thread.
class CuptiProxy {
 public:
  // The forms that CUPTI 13.2 has for each subscriber. `info` begins with its own size.
  using Request = void (*)(uint8_t** buffer, size_t* size, size_t* max_records, size_t* info);
  using Complete = void (*)(uint8_t* buffer, size_t size, size_t valid_size, size_t* info);

  CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc request,
                               CUpti_BuffersCallbackCompleteFunc complete);
  CUptiResult register_buffers(Request request, Complete complete);
  // With `dumps`, it also gets the records of what exists already.
  CUptiResult enable(CUpti_ActivityKind kind, bool dumps = false);
  CUptiResult disable(CUpti_ActivityKind kind);
  CUptiResult flush(uint32_t flags);
  CUptiResult set_attribute(CUpti_ActivityAttribute attribute, size_t* size, void* value);
  // CUPTI's count starts again when it is read, so gputap reads it for both.
  void count_dropped();
  CUptiResult take_dropped(size_t* dropped);
  CUptiResult choose_clock(CUpti_TimestampCallbackFunc clock);
  CUptiResult read_clock(uint64_t* time);
  // The guest has finished with CUPTI. gputap has not.
  CUptiResult finalize();

  // Copies the records that the guest asked for out of a buffer that CUPTI has completed.
  void offer_records(std::span<uint8_t> records);

 private:
  using Kinds = std::bitset<256>;

  // One pair is set, or neither.
  struct Callbacks {
    CUpti_BuffersCallbackRequestFunc request = nullptr;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
    Request own_request = nullptr;
    Complete own_complete = nullptr;

    bool operator==(const Callbacks&) const = default;
  };

  void set_callbacks(Callbacks callbacks);
  bool wants(CUpti_ActivityKind kind) const;
  void copy(std::span<const uint8_t> record);
  void borrow_buffer();
  void return_buffer();

  // Recursive, because the guest's buffer callbacks may call CUPTI. Never held across a call that flushes.
  std::recursive_mutex mutex_;
  Callbacks callbacks_;
  size_t dropped_ = 0;
  Kinds enabled_;
  // Enabled since the last flush: clients disable a kind first and fetch its records afterwards.
  Kinds owed_;
  std::span<uint8_t> buffer_;
  size_t used_ = 0;
  CuptiProxyClock clock_;
};

CuptiProxy& cupti_proxy();

}  // namespace gputap::cuda
