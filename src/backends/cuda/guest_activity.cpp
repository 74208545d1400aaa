#include <cstring>
#include <utility>

#include "agent/host.h"
#include "backends/cuda/cupti_library.h"
#include "backends/cuda/guest.h"
#include "backends/cuda/tracing.h"

namespace gputap::cuda {

Guest& guest() { return agent::per_process<Guest>(); }

CUptiResult Guest::register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                    CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex_);
  if (complete != complete_) return_buffer();
  request_ = request;
  complete_ = complete;
  if (enabled_.any()) borrow_buffer();
  return CUPTI_SUCCESS;
}

CUptiResult Guest::enable(CUpti_ActivityKind kind) {
  if (kind >= enabled_.size()) return CUPTI_ERROR_INVALID_KIND;
  trace_for_guest(true);
  // The flush keeps records from before the guest asked out of its buffers.
  const CUptiResult result =
      is_own_kind(kind) ? cupti.cuptiActivityFlushAll(0) : cupti.cuptiActivityEnable(kind);
  if (result != CUPTI_SUCCESS && !is_own_kind(kind)) return result;
  const std::lock_guard lock(mutex_);
  enabled_.set(kind);
  owed_.set(kind);
  // PyTorch flushes only if CUPTI holds one of its buffers, as CUPTI would from the first record on.
  borrow_buffer();
  return CUPTI_SUCCESS;
}

CUptiResult Guest::disable(CUpti_ActivityKind kind) {
  if (kind >= enabled_.size()) return CUPTI_ERROR_INVALID_KIND;
  const CUptiResult result = is_own_kind(kind) ? CUPTI_SUCCESS : cupti.cuptiActivityDisable(kind);
  std::unique_lock lock(mutex_);
  const bool is_done = enabled_.reset(kind).none();
  lock.unlock();
  if (is_done) trace_for_guest(false);
  return result;
}

CUptiResult Guest::flush(uint32_t flags) {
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

CUptiResult Guest::finalize() {
  std::unique_lock lock(mutex_);
  const Kinds enabled = enabled_;
  lock.unlock();
  for (size_t kind = 0; kind < enabled.size(); ++kind) {
    if (enabled[kind]) disable(static_cast<CUpti_ActivityKind>(kind));
  }
  unsubscribe_guest();
  lock.lock();
  return_buffer();
  owed_.reset();
  request_ = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult Guest::choose_clock(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex_);
  clock_.choose(clock);
  return CUPTI_SUCCESS;
}

CUptiResult Guest::read_clock(uint64_t* time) {
  if (time == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(mutex_);
  *time = clock_.now();
  return CUPTI_SUCCESS;
}

// A kind that gputap does not use is there because the guest asked for it, in one way or another.
bool Guest::wants(CUpti_ActivityKind kind) const { return !is_own_kind(kind) || owed_[kind]; }

void Guest::offer_records(std::span<uint8_t> records) {
  const std::lock_guard lock(mutex_);
  if (request_ == nullptr) return;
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

void Guest::copy(std::span<const uint8_t> record) {
  if (used_ + record.size() > buffer_.size()) return_buffer();
  borrow_buffer();
  if (used_ + record.size() > buffer_.size()) return;  // the guest declined
  std::memcpy(buffer_.data() + used_, record.data(), record.size());
  clock_.convert(*reinterpret_cast<CUpti_Activity*>(buffer_.data() + used_));
  used_ += record.size();
}

void Guest::borrow_buffer() {
  if (request_ == nullptr || !buffer_.empty()) return;
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t max_records = 0;
  request_(&data, &size, &max_records);
  if (data != nullptr) buffer_ = {data, size};
}

void Guest::return_buffer() {
  if (buffer_.empty()) return;
  const std::span<uint8_t> buffer = std::exchange(buffer_, {});
  complete_(nullptr, 0, buffer.data(), buffer.size(), std::exchange(used_, 0));
}

}  // namespace gputap::cuda
