#include "inject/core/window.h"

#include <mutex>

#include "inject/core/agent.h"
#include "inject/core/counting.h"

namespace gputap::inject {
namespace {

struct Window {
  // Guards all of this, and the two variables below.
  std::mutex mutex;
  wire::Pool* pool = nullptr;
  void (*open)() = nullptr;
  uint8_t holders = 0;
  CoverageChange now;
  Coverage written = Coverage::kRecorded;
};

// The child of a fork inherits these.
bool is_asked_to_pause = false;
uint32_t followed_request = 0;

// These three need the mutex.

void settle(Window& window) {
  if (window.pool == nullptr) return;
  const uint32_t bits = window.pool->order.load(std::memory_order_relaxed);
  detail::followed_order.store(bits, std::memory_order_relaxed);
  const wire::Order order = wire::Order::from_bits(bits);
  if (std::exchange(followed_request, order.request) != order.request)
    is_asked_to_pause = order.asks_to_pause;
  const Coverage coverage = window.holders != 0 ? Coverage::kRecorded
                            : is_asked_to_pause ? Coverage::kPaused
                                                : order.scheduled;
  if (coverage == window.now.coverage) return;
  const bool pauses = coverage != Coverage::kRecorded;
  if (!pauses && window.open != nullptr) {
    try {
      window.open();
    } catch (const std::runtime_error& error) {
      notice(error.what());
    }
  }
  window.now = {.time = now(), .coverage = coverage};
  ++detail::coverage_changes;
  if (light_period() != 0) {
    window.written = coverage;
    detail::is_light = pauses;
    return;
  }
  set_recorder_demand(!pauses);
  detail::is_paused = pauses;
}

// One that finds no room is tried again.
void write_switch(Window& window) {
  if (window.written == window.now.coverage) return;
  if (Writer out; out && out.write_detail(window.now)) window.written = window.now.coverage;
}

void follow(Window& window) {
  const SystemCallScope scope;
  settle(window);
  write_switch(window);
}

}  // namespace

void attach_window(wire::Pool& pool) {
  auto& window = per_process<Window>();
  const std::lock_guard lock(window.mutex);
  window.pool = &pool;
  if (is_counting()) window.holders |= static_cast<uint8_t>(Holder::kCounters);
  set_recorder_demand(true);
  settle(window);
  detail::unattended_order = &pool.order;
}

void detach_window() {
  detail::unattended_order = nullptr;
  detail::is_paused = false;
  detail::is_light = false;
  // So that the child's first call reaches the code that links it.
  set_recorder_demand(true);
}

void follow_order(bool has_collector) {
  auto& window = per_process<Window>();
  const std::lock_guard lock(window.mutex);
  follow(window);
  if (!has_collector || window.pool == nullptr) return;
  detail::unattended_order = nullptr;
  window.pool->obeyed.store(detail::followed_order, std::memory_order_release);
}

// A marker can come from a signal handler, on a thread that holds the mutex.
void detail::follow_order_if_free() noexcept {
  guarded([] {
    auto& window = per_process<Window>();
    if (const std::unique_lock lock(window.mutex, std::try_to_lock); lock) follow(window);
  });
}

void ask_to_pause(bool pauses) noexcept {
  if (!has_recorder()) return;
  guarded([&] {
    auto& window = per_process<Window>();
    const std::lock_guard lock(window.mutex);
    follow(window);
    is_asked_to_pause = pauses;
    follow(window);
  });
}

void hold_window(Holder holder, bool holds) {
  if (!has_recorder()) return;
  auto& window = per_process<Window>();
  const std::lock_guard lock(window.mutex);
  const auto bit = static_cast<uint8_t>(holder);
  window.holders = static_cast<uint8_t>(holds ? window.holders | bit : window.holders & ~bit);
  follow(window);
}

void call_before_windows(void (*open)()) {
  auto& window = per_process<Window>();
  const std::lock_guard lock(window.mutex);
  if (!is_outside_window()) open();
  window.open = open;
}

void call_outside_window(void (*rest)()) {
  const std::lock_guard lock(per_process<Window>().mutex);
  if (is_outside_window()) rest();
}

}  // namespace gputap::inject
