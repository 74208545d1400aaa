// What back ends use to record. A record is a clock read and a few stores into the thread's own chunk.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "inject/core/chunk_writer.h"
#include "inject/core/host.h"
#include "inject/core/metadata.h"
#include "inject/core/record_sink.h"
#include "inject/core/thread_strings.h"
#include "schema/records.h"
#include "schema/ticks.h"

namespace gputap::inject {

struct ThreadState {
  ThreadState() = default;
  explicit ThreadState(ChunkSource& source) : chunks(source) {}

  // Set while a record is under way, in case a signal handler records too.
  std::atomic<bool> busy{false};
  ChunkWriter chunks;
  ThreadStrings texts;
};

namespace detail {

inline GPUTAP_THREAD_LOCAL ThreadState* thread_state = nullptr;
// Written once, before is_recording() first returns true.
inline wire::Settings settings{.api = wire::ApiLevel::kNone};

ThreadState* start_thread() noexcept;

}  // namespace detail

// The first call connects, so a process that never touches a device or a marker never does.
bool has_recorder() noexcept;
// Whether records have anywhere to go: to a recorder, or to a sink.
inline bool is_recording() noexcept { return has_recorder() || record_sink() != nullptr; }

// These are valid once is_recording() has returned true.
inline Time now() { return {wire::read_ticks(detail::settings.clock)}; }
inline wire::ClockSource clock_source() { return detail::settings.clock; }
inline wire::ApiLevel api_level() { return detail::settings.api; }
inline wire::Graphs graph_detail() { return detail::settings.graphs; }
// 0 at the full depth.
inline uint32_t light_period() { return detail::settings.light_period; }
inline wire::Faults fault_detail() { return detail::settings.faults; }

// The kernel's id for this thread, or 0 where nothing is recorded.
inline uint32_t this_thread() {
  const ThreadState* state = detail::thread_state != nullptr ? detail::thread_state : detail::start_thread();
  return state != nullptr ? state->chunks.thread() : 0;
}

// Writes one record for the calling thread:
//
//   if (inject::Writer out; out) out.write(Call{.name = out.text("clFinish")});
//
// Call no vendor code while it lives, as that may record too. The recorder fills in `process` and
// `thread`: the writing thread, except in a Dispatch, which gets its launch's.
class Writer {
 public:
  Writer() : state_(detail::thread_state) {
    if (state_ == nullptr) [[unlikely]] {
      state_ = detail::start_thread();
      if (state_ == nullptr) return;
    }
    if (state_->busy.load(std::memory_order_relaxed)) [[unlikely]] {
      count_dropped(1);
      state_ = nullptr;
      return;
    }
    state_->busy.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  [[gnu::always_inline]] ~Writer() {
    if (state_ == nullptr) return;
    if (state_->texts.is_full()) [[unlikely]] {
      state_->texts.forget();
    }
    state_->busy.store(false, std::memory_order_release);
  }

  explicit operator bool() const { return state_ != nullptr; }

  // Null gives an absent string. The result is for this writer's record alone.
  StringId text(const char* text) {
    if (text == nullptr) return {};
    const StringId id = state_->texts.intern(text, state_->chunks);
    texts_defined_ = texts_defined_ && id;
    return id;
  }
  StringId literal(const char* text) {
    const StringId id = state_->texts.intern_literal(text, state_->chunks);
    texts_defined_ = texts_defined_ && id;
    return id;
  }
  StringId text(const std::string& value) { return value.empty() ? StringId{} : text(value.c_str()); }

  // Counts `events` as lost where there is no room for the message or for one of its strings.
  template <class Message>
  bool write(const Message& message, uint8_t flags = 0, uint64_t events = 1) {
    if constexpr (std::is_same_v<Message, Device>) remember_device(message, state_->texts);
    if constexpr (SinkMessages::kContains<Message>) {
      if (RecordSink* const to = record_sink()) [[unlikely]] {
        const Message copy = message;
        to->receive({wire::kKindOf<Message>, flags, sizeof copy}, &copy, state_->texts);
      }
    }
    if (texts_defined_ && state_->chunks.put(message, flags)) [[likely]] {
      return true;
    }
    count_dropped(events);
    return false;
  }

  // For a message that is not an event of its own, so that its loss is not counted twice.
  template <class Message>
  bool write_detail(const Message& message) {
    return write(message, 0, 0);
  }

  bool write_capture(wire::Capture capture, std::string_view bytes) {
    capture.bytes = bytes.size();
    if (state_->chunks.put_data(bytes)) return write(capture);
    count_dropped(1);
    return false;
  }

 private:
  ThreadState* state_;
  bool texts_defined_ = true;
};

// Something the user should know. The recorder stores it, and prints each text once.
void notice(const std::string& text, NoticeKind kind = NoticeKind::kRemark);
// Work is missing and cannot be counted, so the run and its report do not pass for whole.
inline void report_gap(const std::string& text) { notice(text, NoticeKind::kGap); }
void set_property(const char* key, const std::string& value);
void report_loss(LossCause cause, uint64_t events);

// For the collector thread, which takes the page faults of the threads that launch.
void prepare_chunks();

// Tells the recorder how this process ends. Safe in a signal handler and after vfork.
void say_farewell(wire::Farewell farewell) noexcept;

}  // namespace gputap::inject
