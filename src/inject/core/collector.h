// The one interface of the back ends, and the agent's one thread, which fetches their finished work.
#pragma once

#include <cstdint>
#include <span>

#include "schema/records.h"

namespace gputap {
struct HsaHooks;
}

namespace gputap::inject {

enum class Round : uint8_t {
  kRegular,
  // The process is about to end or exec. Whatever stays open now is unfinished.
  kLast,
};

// What the rest of the agent knows of a back end. Each defines one, and gives it to
// GPUTAP_REGISTER_COLLECTOR.
struct Collector {
  Backend backend{};
  // Its runtime may start another's, so it is started after the others.
  bool runs_on_others = false;
  // For the C API, where no variable has the runtime load the agent: starts the runtime if there is one.
  void (*start)() = [] {};
  void (*release)() = [] {};
  // On the collector thread, after start_polling(). Returns whether work is still under way.
  bool (*poll)(Round round) = nullptr;
  // Hooks what the sessions have come to want, and lets go of the rest.
  void (*set_demand)() = [] {};
  // Writes what has been counted, and follows a change of counting(). It may wait for a buffer's callback.
  void (*settle_counters)() = [] {};
  bool (*can_count)() = [] { return false; };
  // The vendor's library that lists its counters, where it needs one and has it open.
  void* (*counter_library)() = []() -> void* { return nullptr; };
  // Where its runtime comes to it through libgputap.
  const HsaHooks* tool = nullptr;
};

// The linker makes the list, because another library's constructor can reach the agent before its own run.
#define GPUTAP_REGISTER_COLLECTOR(collector)                                                       \
  [[gnu::used,                                                                                     \
    gnu::section("gputap_collectors")]] const ::gputap::inject::Collector* const collector_entry = \
      &(collector)

// Those of this build.
std::span<const Collector* const> collectors();
// Null where this build lacks it.
const Collector* collector_of(Backend backend);

// Polls it every 50 ms from now on, and when the process ends. Call this after the vendor's runtime has
// started: exit handlers run in reverse, so the last round then comes before the runtime's teardown.
void start_polling(const Collector& collector);
// `sample` runs ahead of each regular round outside the pauses, also in the child of a fork.
void sample_each_round(void (*sample)());

// For a vendor's library that was first used after start_polling, and whose exit handlers would come first.
void renew_exit_handler();

// Has the collector thread run a last round, and waits a bounded time for it. The caller runs no vendor
// code, so this is safe in a signal handler and after vfork, and a stuck runtime cannot hang an exit.
void collect_before_exit() noexcept;

// Returns once a whole round has run, or at once where none will.
void collect_now() noexcept;

// Whether the rounds are those by which the process gives its last work a moment to finish.
bool is_exiting();

// After an exec that failed.
void resume_collecting() noexcept;

// Back ends do not record the calls that they make themselves.
bool on_collector_thread();

}  // namespace gputap::inject
