// Where records wait for the client's callback, which a thread of the buffer's own runs. Any thread.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "base/double_buffer.h"
#include "gputap/compat/rocprofiler/v2/rocprofiler.h"

namespace gputap::rocprofiler_v2 {

// 0 for a kind that there is not.
size_t record_size(rocprofiler_record_kind_t kind);

class Buffer {
 public:
  Buffer(rocprofiler_session_id_t session, rocprofiler_buffer_id_t id, rocprofiler_buffer_callback_t callback,
         size_t size);

  size_t size() const { return size_; }
  void set_properties(std::span<const rocprofiler_buffer_property_t> properties);

  // These wait where both halves are full, and copy a marker's message and the counters.
  void add(const rocprofiler_record_tracer_t& record);
  void add(const rocprofiler_record_profiler_t& record);
  // A thread trace is too large to copy, so this waits for the callback.
  void add(const rocprofiler_record_att_tracer_t& record);

  void flush() { halves_.flush(); }
  // The callback gets what is there, and then runs no more.
  void close();

 private:
  // `member` of the stored record points to a copy of `items`, unless there are none.
  template <class Record, class Item>
  void push(const Record& record, const Item* Record::*member, std::span<const Item> items);

  size_t size_;
  std::atomic<bool> is_open_{true};
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would touch all of its pages
  std::unique_ptr<std::byte[]> memory_;
  DoubleBuffer halves_;
};

}  // namespace gputap::rocprofiler_v2
