// Whether the recorder takes this process's work just now. What counts is when the work was launched.
#pragma once

#include <atomic>
#include <cstdint>

#include "schema/wire.h"

namespace gputap::inject {

namespace detail {

inline std::atomic<bool> is_paused{false};
inline std::atomic<bool> is_light{false};
inline std::atomic<uint32_t> coverage_changes{0};
// Null in a process without a recorder, and once the collector thread follows the orders.
inline std::atomic<const std::atomic<uint32_t>*> unattended_order{nullptr};
inline std::atomic<uint32_t> followed_order{0};

void follow_order_if_free() noexcept;

}  // namespace detail

inline bool is_paused() { return detail::is_paused.load(); }
// A light recording never pauses. Its windows are those in which CUDA is traced in full.
inline bool is_outside_window() { return is_paused() || detail::is_light.load(); }
// Rises at the start and at the end of each window.
inline uint32_t coverage_changes() { return detail::coverage_changes.load(); }

// For markers, which a process can make without ever having a collector thread. Hold no Writer.
inline bool are_markers_paused() {
  const std::atomic<uint32_t>* order = detail::unattended_order.load(std::memory_order_acquire);
  if (order != nullptr && order->load(std::memory_order_relaxed) !=
                              detail::followed_order.load(std::memory_order_relaxed)) [[unlikely]] {
    detail::follow_order_if_free();
  }
  return is_paused();
}

// While linking to a recorder, and in the child of a fork.
void attach_window(wire::Pool& pool);
void detach_window();
// Once the link is made, once there is a collector thread, and in each of its rounds.
void follow_order(bool has_collector);

// The program's own wish. It holds until the next, from the program or from outside.
void ask_to_pause(bool pauses) noexcept;

// Whoever else needs the back ends' records keeps the process from pausing.
enum class Holder : uint8_t { kSessions = 1, kCuptiProxy = 2, kCounters = 4 };
void hold_window(Holder holder, bool holds);

// For a back end that switches its vendor's tracing off. `open` is called ahead of each window, and at once
// where one is open. `rest` is called only outside them. The two never run together.
void call_before_windows(void (*open)());
void call_outside_window(void (*rest)());

}  // namespace gputap::inject
