#include "compat/rocprofiler_v2/session.h"

#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/runtime.h"

namespace gputap::rocprofiler_v2 {
namespace {

// So that it is destroyed here, and not by a callback that is flushing it.
void retire(std::shared_ptr<Collection> collection) {
  while (collection.use_count() > 1) sleep_ns(20 * kMicrosecond);
  collection = nullptr;
}

}  // namespace

Filter& Session::filter_of(rocprofiler_filter_id_t id) {
  return entry_of(filters_, id.value, ROCPROFILER_STATUS_ERROR_FILTER_NOT_FOUND);
}

std::shared_ptr<Buffer> Session::buffer(rocprofiler_buffer_id_t id) {
  const std::lock_guard lock(mutex_);
  return entry_of(buffers_, id.value, ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND);
}

rocprofiler_filter_id_t Session::add_filter(Filter filter) {
  refuse_in_callback();
  // So that an unknown counter or a bad pattern fails this call, and not the start.
  const Collection trial(id_, {{0, filter}}, {});
  const std::lock_guard lock(mutex_);
  has_changed_ = true;
  return {filters_.emplace(++last_filter_, std::move(filter)).first->first};
}

rocprofiler_buffer_id_t Session::add_buffer(rocprofiler_buffer_callback_t callback, size_t size) {
  require(callback != nullptr, "a buffer needs a callback");
  const std::lock_guard lock(mutex_);
  const rocprofiler_buffer_id_t id{last_buffer_ + 1};
  buffers_.emplace(id.value, std::make_shared<Buffer>(id_, id, callback, size));
  return {++last_buffer_};
}

void Session::set_buffer(rocprofiler_filter_id_t filter, rocprofiler_buffer_id_t buffer) {
  const size_t size = this->buffer(buffer)->size();
  const std::lock_guard lock(mutex_);
  require(size >= record_size(filter_of(filter).record_kind()),
          "the buffer is smaller than one of the filter's records", ROCPROFILER_STATUS_ERROR_INCORRECT_SIZE);
  filter_of(filter).buffer = buffer;
  has_changed_ = true;
}

void Session::set_sync_callback(rocprofiler_filter_id_t filter, rocprofiler_sync_callback_t callback) {
  const std::lock_guard lock(mutex_);
  require(!filter_of(filter).is_of_dispatches(), "only an API trace has a synchronous callback",
          ROCPROFILER_STATUS_ERROR_FILTER_NOT_SUPPORTED);
  filter_of(filter).sync_callback = callback;
  has_changed_ = true;
}

void Session::destroy_filter(rocprofiler_filter_id_t id) {
  refuse_in_buffer_callback();
  fetch(false);
  const std::lock_guard lock(mutex_);
  filter_of(id);
  filters_.erase(id.value);
  if (collection_ != nullptr) collection_->drop_filter(id.value);
  has_changed_ = true;
}

void Session::destroy_buffer(rocprofiler_buffer_id_t id) {
  refuse_in_buffer_callback();
  const std::shared_ptr<Buffer> ending = buffer(id);
  fetch(false);
  ending->close();
  const std::lock_guard lock(mutex_);
  buffers_.erase(id.value);
  has_changed_ = true;
}

void Session::require_complete() const {
  require(!is_closed_, "the session has been destroyed", ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND);
  require(!filters_.empty(), "the session has no filter", ROCPROFILER_STATUS_ERROR_SESSION_MISSING_FILTER);
  require(!buffers_.empty(), "the session has no buffer", ROCPROFILER_STATUS_ERROR_SESSION_MISSING_BUFFER);
  for (const auto& [id, filter] : filters_) {
    require(!filter.needs_buffer() || buffers_.contains(filter.buffer.value),
            "a filter has no buffer; give it one with rocprofiler_set_filter_buffer",
            ROCPROFILER_STATUS_ERROR_SESSION_MISSING_BUFFER);
  }
}

void Session::check_complete() {
  const std::lock_guard lock(mutex_);
  require_complete();
}

void Session::start() {
  join_running_runtime();
  std::unique_lock switching(switching_);
  std::unique_lock lock(mutex_);
  require_complete();
  std::shared_ptr<Collection> earlier;
  if (has_changed_) {
    refuse_in_callback();
    earlier = std::exchange(collection_, std::make_shared<Collection>(id_, filters_, buffers_));
    has_changed_ = false;
  }
  Collection& collection = *collection_;
  lock.unlock();
  collection.start();
  is_started_ = true;
  switching.unlock();
  retire(std::move(earlier));
}

bool Session::stop() {
  const std::lock_guard switching(switching_);
  if (is_started_) collection_->stop();
  return std::exchange(is_started_, false);
}

void Session::fetch(bool waits) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Collection> collection = collection_;
  lock.unlock();
  if (collection != nullptr) collection->fetch(waits);
}

void Session::flush(rocprofiler_buffer_id_t id) {
  const std::shared_ptr<Buffer> flushed = buffer(id);
  refuse_in_buffer_callback();
  fetch(false);
  flushed->flush();
}

void Session::flush_all(bool waits) {
  fetch(waits);
  std::unique_lock lock(mutex_);
  const Buffers buffers = buffers_;
  lock.unlock();
  for (const auto& [id, buffer] : buffers) buffer->flush();
}

void Session::close() {
  std::unique_lock switching(switching_);
  // Another thread may have started it again.
  if (std::exchange(is_started_, false)) collection_->stop();
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  std::shared_ptr<Collection> ending = std::move(collection_);
  const Buffers buffers = buffers_;
  lock.unlock();
  switching.unlock();
  retire(std::move(ending));
  for (const auto& [id, buffer] : buffers) buffer->close();
}

}  // namespace gputap::rocprofiler_v2
