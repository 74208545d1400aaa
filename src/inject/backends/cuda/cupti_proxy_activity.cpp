#include <array>
#include <cstring>
#include <utility>

#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::cuda {

namespace {

// Attributes of CUPTI 13.2.
constexpr uint32_t kChosenFieldsAttribute = 11;
constexpr uint32_t kDeviceGraphAttribute = 19;
constexpr uint32_t kThreadIdAttribute = 21;
constexpr uint32_t kClockAttribute = 22;

// They would be the only records that CUPTI writes, for gputap too.
CUptiResult refuse_chosen_fields() {
  inject::notice(
      "a profiler in the program asked CUPTI for records with chosen fields, which it cannot have beside "
      "gputap");
  return CUPTI_ERROR_NOT_SUPPORTED;
}

}  // namespace

CuptiProxy& cupti_proxy() { return inject::per_process<CuptiProxy>(); }

CUptiResult CuptiProxy::register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                         CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  set_callbacks({.request = request, .complete = complete});
  return CUPTI_SUCCESS;
}

CUptiResult CuptiProxy::register_buffers(Request request, Complete complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  set_callbacks({.own_request = request, .own_complete = complete});
  return CUPTI_SUCCESS;
}

void CuptiProxy::set_callbacks(Callbacks callbacks) {
  const std::lock_guard lock(mutex_);
  if (callbacks != callbacks_) return_buffer();
  callbacks_ = callbacks;
  if (enabled_.any()) borrow_buffer();
}

CUptiResult CuptiProxy::enable(CUpti_ActivityKind kind, bool dumps) {
  if (kind >= enabled_.size()) return CUPTI_ERROR_INVALID_KIND;
  trace_for_guest(true);
  decltype(&cuptiActivityEnable) enable_kind = cupti.cuptiActivityEnable;
  if (dumps) inject::find_function(cupti.library, "cuptiActivityEnableAndDump", enable_kind);
  // The flush keeps records from before the guest asked out of its buffers.
  const CUptiResult result = is_own_kind(kind) ? cupti.cuptiActivityFlushAll(0) : enable_kind(kind);
  if (result != CUPTI_SUCCESS && !is_own_kind(kind)) return result;
  const std::lock_guard lock(mutex_);
  enabled_.set(kind);
  owed_.set(kind);
  // PyTorch flushes only if CUPTI holds one of its buffers, as CUPTI would from the first record on.
  borrow_buffer();
  return CUPTI_SUCCESS;
}

CUptiResult CuptiProxy::disable(CUpti_ActivityKind kind) {
  if (kind >= enabled_.size()) return CUPTI_ERROR_INVALID_KIND;
  const CUptiResult result = is_own_kind(kind) ? CUPTI_SUCCESS : cupti.cuptiActivityDisable(kind);
  std::unique_lock lock(mutex_);
  const bool is_done = enabled_.reset(kind).none();
  lock.unlock();
  if (is_done) trace_for_guest(false);
  return result;
}

CUptiResult CuptiProxy::flush(uint32_t flags) {
  std::unique_lock lock(mutex_);
  // Forcing costs the times of running kernels, and PyTorch's teardown does it with nothing left to fetch.
  if (owed_.none()) flags = 0;
  lock.unlock();
  const CUptiResult result = cupti.cuptiActivityFlushAll(flags);
  lock.lock();
  if (used_ != 0 || enabled_.none()) return_buffer();
  owed_ = enabled_;
  if (enabled_.any()) borrow_buffer();
  return result;
}

CUptiResult CuptiProxy::finalize() {
  std::unique_lock lock(mutex_);
  const Kinds enabled = enabled_;
  lock.unlock();
  for (size_t kind = 0; kind < enabled.size(); ++kind) {
    if (enabled[kind]) disable(static_cast<CUpti_ActivityKind>(kind));
  }
  cupti_proxy_unsubscribe();
  lock.lock();
  return_buffer();
  owed_.reset();
  callbacks_ = {};
  return CUPTI_SUCCESS;
}

CUptiResult CuptiProxy::set_attribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
  if (size == nullptr || value == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  switch (static_cast<uint32_t>(attribute)) {
    // gputap's buffers are the only ones that CUPTI sees, and device graphs are chosen before CUDA starts.
    case CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER:
    case CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER:
    case kDeviceGraphAttribute:
      return CUPTI_SUCCESS;
    case kChosenFieldsAttribute:
      return *static_cast<const uint8_t*>(value) != 0 ? refuse_chosen_fields() : CUPTI_SUCCESS;
    case kThreadIdAttribute: {
      decltype(&cuptiSetThreadIdType) set = nullptr;
      if (!inject::find_function(cupti.library, "cuptiSetThreadIdType", set))
        return CUPTI_ERROR_NOT_SUPPORTED;
      return set(*static_cast<const CUpti_ActivityThreadIdType*>(value));
    }
    case kClockAttribute: {
      const std::lock_guard lock(mutex_);
      clock_.choose(*static_cast<const CUpti_TimestampCallbackFunc*>(value));
      return CUPTI_SUCCESS;
    }
    default:
      return cupti.cuptiActivitySetAttribute(attribute, size, value);
  }
}

void CuptiProxy::count_dropped() {
  size_t dropped = 0;
  cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  if (dropped == 0) return;
  inject::report_loss(LossCause::kVendorDropped, dropped);
  const std::lock_guard lock(mutex_);
  if (owed_.any()) dropped_ += dropped;
}

CUptiResult CuptiProxy::take_dropped(size_t* dropped) {
  if (dropped == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  count_dropped();
  const std::lock_guard lock(mutex_);
  *dropped = std::exchange(dropped_, 0);
  return CUPTI_SUCCESS;
}

CUptiResult CuptiProxy::choose_clock(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex_);
  clock_.choose(clock);
  return CUPTI_SUCCESS;
}

CUptiResult CuptiProxy::read_clock(uint64_t* time) {
  if (time == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex_);
  *time = clock_.now();
  return CUPTI_SUCCESS;
}

// A kind that gputap does not use is there because the guest asked for it, in one way or another.
bool CuptiProxy::wants(CUpti_ActivityKind kind) const { return !is_own_kind(kind) || owed_[kind]; }

void CuptiProxy::offer_records(std::span<uint8_t> records) {
  const std::lock_guard lock(mutex_);
  if (callbacks_ == Callbacks()) return;
  clock_.synchronise();
  CUpti_Activity* next = nullptr;
  bool has_next = cupti.cuptiActivityGetNextRecord(records.data(), records.size(), &next) == CUPTI_SUCCESS;
  while (has_next) {
    const CUpti_Activity* record = next;
    has_next = cupti.cuptiActivityGetNextRecord(records.data(), records.size(), &next) == CUPTI_SUCCESS;
    const uint8_t* end = has_next ? reinterpret_cast<uint8_t*>(next) : records.data() + records.size();
    if (wants(record->kind)) copy({reinterpret_cast<const uint8_t*>(record), end});
  }
}

void CuptiProxy::copy(std::span<const uint8_t> record) {
  if (used_ + record.size() > buffer_.size()) return_buffer();
  borrow_buffer();
  if (used_ + record.size() > buffer_.size()) return;  // the guest declined
  std::memcpy(buffer_.data() + used_, record.data(), record.size());
  clock_.convert(*reinterpret_cast<CUpti_Activity*>(buffer_.data() + used_));
  used_ += record.size();
}

void CuptiProxy::borrow_buffer() {
  if (callbacks_ == Callbacks() || !buffer_.empty()) return;
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t max_records = 0;
  size_t info = sizeof info;
  callbacks_.request != nullptr ? callbacks_.request(&data, &size, &max_records)
                                : callbacks_.own_request(&data, &size, &max_records, &info);
  if (data != nullptr) buffer_ = {data, size};
}

void CuptiProxy::return_buffer() {
  if (buffer_.empty()) return;
  const std::span<uint8_t> buffer = std::exchange(buffer_, {});
  const size_t used = std::exchange(used_, 0);
  // Its size, a thread, and no layouts of records with chosen fields.
  std::array<size_t, 4> info{sizeof info};
  callbacks_.complete != nullptr ? callbacks_.complete(nullptr, 0, buffer.data(), buffer.size(), used)
                                 : callbacks_.own_complete(buffer.data(), buffer.size(), used, info.data());
}

}  // namespace gputap::cuda
