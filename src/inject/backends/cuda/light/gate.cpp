#include "inject/backends/cuda/light/gate.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <utility>

#include "base/system.h"
#include "inject/backends/cuda/driver.h"
#include "inject/core/host.h"

namespace gputap::cuda::light {
namespace {

// It opens a gate that it finds closed twice.
constexpr uint64_t kWatchPeriod = 4 * kMillisecond;

// The driver waits by spinning, and such a thread would then keep the watchdog from their core.
bool is_real_time_thread() {
  const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
  return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

class Gate {
 public:
  bool close(CUstream stream, uint32_t* word);
  bool open();

 private:
  bool start_watchdog();
  [[noreturn]] void watch();
  // Needs the mutex.
  bool let_through() {
    if (word_ == nullptr) return false;
    std::atomic_ref(*std::exchange(word_, nullptr)).store(ticket_, std::memory_order_release);
    return true;
  }

  // From `close` to `open`.
  std::atomic<bool> is_taken_{false};
  // Its taker's.
  bool has_watchdog_ = false;
  // The watchdog must never wait for the driver, so no call of that is made under it.
  std::mutex mutex_;
  uint32_t* word_ = nullptr;
  uint32_t ticket_ = 0;
  uint64_t closings_ = 0;
};

bool Gate::start_watchdog() {
  const AllSignalsBlocked inherited;
  pthread_t thread{};
  if (pthread_create(
          &thread, nullptr, [](void* self) -> void* { static_cast<Gate*>(self)->watch(); }, this) != 0)
    return false;
  pthread_setname_np(thread, "gputap-watchdog");
  pthread_detach(thread);
  return true;
}

void Gate::watch() {
  for (uint64_t seen = 0;;) {
    sleep_ns(kWatchPeriod);
    const std::lock_guard lock(mutex_);
    if (std::exchange(seen, closings_) == closings_) let_through();
  }
}

bool Gate::close(CUstream stream, uint32_t* word) {
  static constinit DriverFunction<CUstream, CUdeviceptr, cuuint32_t, unsigned> wait_for(
      "cuStreamWaitValue32_v2");
  if (is_real_time_thread() || is_taken_.exchange(true, std::memory_order_acquire)) return false;
  has_watchdog_ = has_watchdog_ || start_watchdog();
  // The driver's comparison wraps round.
  const uint32_t ticket = std::atomic_ref(*word).load(std::memory_order_relaxed) + 1;
  if (has_watchdog_) {
    const std::lock_guard lock(mutex_);
    word_ = word;
    ticket_ = ticket;
    ++closings_;
  }
  if (has_watchdog_ && wait_for(stream, std::bit_cast<CUdeviceptr>(word), ticket, CU_STREAM_WAIT_VALUE_GEQ))
    return true;
  open();
  return false;
}

bool Gate::open() {
  std::unique_lock lock(mutex_);
  const bool was_closed = let_through();
  lock.unlock();
  is_taken_.store(false, std::memory_order_release);
  return was_closed;
}

}  // namespace

bool close_gate(CUstream stream, uint32_t* word) { return inject::per_process<Gate>().close(stream, word); }

bool open_gate() { return inject::per_process<Gate>().open(); }

}  // namespace gputap::cuda::light
