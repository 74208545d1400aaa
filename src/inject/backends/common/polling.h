// A loop that asks again and again whether device work has ended is a wait, and is recorded as one call.
//
// Only threads that give a device work count: NCCL's watchdog and its like poll all the time, and hold
// nothing up. One answer of "not yet" is no loop either, since allocators ask once and carry on.
#pragma once

#include <cstdint>
#include <optional>

#include "inject/core/agent.h"
#include "inject/core/dependencies.h"

namespace gputap::inject {

// A call such as cudaEventQuery, which has just returned.
struct Query {
  // Lives as long as the process.
  const char* name = nullptr;
  // The event or stream.
  const void* object = nullptr;
  uint64_t correlation = 0;
  Api api{};
  bool is_pending = false;
  // Unless it is pending.
  int32_t result = 0;
};

namespace detail {

struct PollLoop {
  Query latest_pending;
  Time begin;
  Time end;
  uint32_t frame = 0;
  uint32_t polls = 0;
  uint32_t pending_polls = 0;
  bool is_launching_thread = false;
};
inline GPUTAP_THREAD_LOCAL PollLoop poll_loop;

}  // namespace detail

// At the other levels, every query is a call of its own or none is. Hold no Writer in any of these.
inline bool are_polls_wanted() { return api_level() == wire::ApiLevel::kDefault; }

// For the outermost of nested calls, also in a pause. Where this query ends a loop by finding its work
// done, the result is the loop's call, for which the back end then writes a Synchronization.
std::optional<EndedCall> note_query(const Query& query) noexcept;
void end_poll_loop() noexcept;

inline void note_launching_thread() { detail::poll_loop.is_launching_thread = true; }

// The thread has made a call that is recorded by default.
inline void note_other_call() {
  if (detail::poll_loop.polls != 0) [[unlikely]] {
    end_poll_loop();
  }
}

}  // namespace gputap::inject
