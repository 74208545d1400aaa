// A client's session, with its filters and buffers. Any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "compat/rocprofiler_v2/collection.h"

namespace gputap::rocprofiler_v2 {

class Session {
 public:
  explicit Session(rocprofiler_session_id_t id) : id_(id) {}

  rocprofiler_session_id_t id() const { return id_; }

  // Both kinds of id count from 1, which a client of rocprofiler_create_ready_session must rely on.
  rocprofiler_filter_id_t add_filter(Filter filter);
  rocprofiler_buffer_id_t add_buffer(rocprofiler_buffer_callback_t callback, size_t size);
  std::shared_ptr<Buffer> buffer(rocprofiler_buffer_id_t id);
  void set_buffer(rocprofiler_filter_id_t filter, rocprofiler_buffer_id_t buffer);
  void set_sync_callback(rocprofiler_filter_id_t filter, rocprofiler_sync_callback_t callback);
  void destroy_filter(rocprofiler_filter_id_t id);
  void destroy_buffer(rocprofiler_buffer_id_t id);

  // Throws where it lacks a filter or a buffer.
  void check_complete();
  void start();
  // False where it was not started.
  bool stop();
  void flush(rocprofiler_buffer_id_t id);
  // With `waits`, after the kernels that end soon.
  void flush_all(bool waits);
  // After stop(). No callback runs once this has returned.
  void close();

 private:
  void fetch(bool waits);
  // These two need `mutex_`.
  Filter& filter_of(rocprofiler_filter_id_t id);
  void require_complete() const;

  const rocprofiler_session_id_t id_;
  // Held while it starts or stops, and taken first. Callbacks' queries need only the other.
  std::mutex switching_;
  bool is_started_ = false;
  // Guards the rest. Never held while waiting for a callback.
  std::mutex mutex_;
  Filters filters_;
  Buffers buffers_;
  uint64_t last_filter_ = 0;
  uint64_t last_buffer_ = 0;
  // It stays after a stop, for the work that ends later.
  std::shared_ptr<Collection> collection_;
  bool has_changed_ = true;
  bool is_closed_ = false;
};

}  // namespace gputap::rocprofiler_v2
