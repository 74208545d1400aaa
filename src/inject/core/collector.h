// The agent's one thread, which fetches finished work from the vendors' runtimes.
#pragma once

#include <cstdint>

namespace gputap::inject {

enum class Round : uint8_t {
  kRegular,
  // The process is about to end or exec. Whatever stays open now is unfinished.
  kLast,
};

// Runs on the collector thread. Returns whether work is still under way.
using Collector = bool (*)(Round round);

// Calls `collector` every 50 ms from now on, and when the process leaves. Add it after the vendor's runtime
// has started: exit handlers run in reverse, so the last round then comes before the runtime's teardown.
void add_collector(Collector collector);

// For a vendor's library that was first used after add_collector, and whose exit handlers would come first.
void renew_exit_handler();

// Has the collector thread run a last round, and waits a bounded time for it. The caller runs no vendor
// code, so this is safe in a signal handler and after vfork, and a stuck runtime cannot hang an exit.
void collect_before_leaving() noexcept;

// Returns once a whole round has run, or at once where none will.
void collect_now() noexcept;

// After an exec that failed.
void resume_collecting() noexcept;

// Back ends do not record the calls that they make themselves.
bool on_collector_thread();

}  // namespace gputap::inject
