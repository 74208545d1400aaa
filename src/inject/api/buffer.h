// Where a session's records wait for the user's callback. Any thread.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/double_buffer.h"
#include "gputap/gputap.h"
#include "inject/core/host.h"

namespace gputap::api {

// What a user's callback does is not collected, or it would feed itself.
inline GPUTAP_THREAD_LOCAL bool is_in_callback = false;

template <class Callback, class... Arguments>
void call_user(Callback callback, Arguments... arguments) {
  const bool was_in_callback = std::exchange(is_in_callback, true);
  callback(arguments...);
  is_in_callback = was_in_callback;
}

class Buffer {
 public:
  explicit Buffer(const gputap_buffer_options_t& options);
  // Holds nothing back: the callback runs within add().
  Buffer(gputap_buffer_callback_t callback, void* user) : options_{.callback = callback, .user = user} {}

  bool is_direct() const { return !halves_; }
  void add(const gputap_record_t& record);
  void flush();
  void count_dropped(uint64_t records) { dropped_ += records; }
  uint64_t dropped() const { return dropped_; }

 private:
  gputap_buffer_options_t options_;
  std::atomic<uint64_t> dropped_{0};
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would touch all of its pages
  std::unique_ptr<std::byte[]> memory_;
  std::optional<DoubleBuffer> halves_;
};

}  // namespace gputap::api
