#include "inject/core/collector.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/system.h"
#include "inject/core/agent.h"
#include "inject/core/framework_hooks.h"
#include "inject/core/overhead.h"
#include "inject/core/window.h"

// Absent in a build without back ends.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker names them
extern "C"
    [[gnu::weak, gnu::visibility("hidden")]] const gputap::inject::Collector* const __start_gputap_collectors;
extern "C"
    [[gnu::weak, gnu::visibility("hidden")]] const gputap::inject::Collector* const __stop_gputap_collectors;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace gputap::inject {
namespace {

constexpr uint64_t kPeriod = 50 * kMillisecond;
// Programs often leave without waiting for their last kernels. These get a moment to finish.
constexpr uint64_t kGraceStep = 5 * kMillisecond;
constexpr int kGraceSteps = 40;
constexpr uint64_t kMaxExitWait = 3 * kSecond;

GPUTAP_THREAD_LOCAL bool is_collector_thread = false;
std::atomic<void (*)()> sampler{nullptr};

class CollectorThread {
 public:
  CollectorThread() { sem_init(&wake_, 0, 0); }

  void add(const Collector* collector);
  void collect_before_exit();
  void collect_now();
  void resume() { phase_.store(Phase::kRunning); }
  bool is_exiting() const { return phase_.load() == Phase::kExiting; }
  bool is_in_this_process() const { return pid_ == getpid(); }

 private:
  enum class Phase : uint8_t { kRunning, kExiting, kResting };

  void start();
  [[noreturn]] void run();
  bool run_round(Round round);

  pid_t pid_ = getpid();
  sem_t wake_{};
  std::atomic<Phase> phase_{Phase::kRunning};
  // Rises at the start and at the end of each regular round.
  std::atomic<uint64_t> half_rounds_{0};
  std::mutex mutex_;
  std::vector<const Collector*> collectors_;
};

// Lets the exit hooks find the thread without allocating.
std::atomic<CollectorThread*> started_thread{nullptr};

void CollectorThread::add(const Collector* collector) {
  const std::lock_guard lock(mutex_);
  if (std::find(collectors_.begin(), collectors_.end(), collector) != collectors_.end()) return;
  collectors_.push_back(collector);
  if (collectors_.size() == 1) start();
  renew_exit_handler();
}

void CollectorThread::start() {
  const AllSignalsBlocked inherited;
  pthread_t thread{};
  const int error = pthread_create(
      &thread, nullptr, [](void* self) -> void* { static_cast<CollectorThread*>(self)->run(); }, this);
  if (error != 0)
    return report_gap("cannot start a thread, so device work may be missing: " + error_text(error));
  pthread_setname_np(thread, "gputap");
  pthread_detach(thread);
  started_thread.store(this, std::memory_order_release);
  follow_order(true);
}

bool CollectorThread::run_round(Round round) {
  bool under_way = false;
  guarded([&] {
    std::unique_lock lock(mutex_);
    const std::vector<const Collector*> polled = collectors_;
    lock.unlock();
    for (const Collector* collector : polled) under_way = collector->poll(round) || under_way;
    write_overhead();
  });
  return under_way;
}

void CollectorThread::run() {
  is_collector_thread = true;
  // For a program that links one.
  guarded(look_for_frameworks);
  while (true) {
    const timespec deadline = to_timespec(clock_ns(CLOCK_MONOTONIC) + kPeriod);
    sem_clockwait(&wake_, CLOCK_MONOTONIC, &deadline);
    Phase phase = phase_.load();
    if (phase == Phase::kRunning) {
      guarded([] { follow_order(true); });
      if (const auto sample = sampler.load(); sample != nullptr && !is_paused()) guarded(sample);
      ++half_rounds_;
      run_round(Round::kRegular);
      ++half_rounds_;
      prepare_chunks();
    } else if (phase == Phase::kExiting) {
      for (int step = 0; step < kGraceSteps && run_round(Round::kRegular); ++step) sleep_ns(kGraceStep);
      run_round(Round::kLast);
      // From here on the runtimes may be torn down, so they are left alone.
      phase_.compare_exchange_strong(phase, Phase::kResting);
    }
  }
}

void CollectorThread::collect_before_exit() {
  Phase running = Phase::kRunning;
  if (!phase_.compare_exchange_strong(running, Phase::kExiting)) return;
  sem_post(&wake_);
  const uint64_t deadline = clock_ns() + kMaxExitWait;
  while (phase_.load() == Phase::kExiting && clock_ns() < deadline) sleep_ns(100 * kMicrosecond);
}

void CollectorThread::collect_now() {
  // A round that is under way may have missed the caller's work.
  const uint64_t goal = (half_rounds_.load() + 3) & ~uint64_t{1};
  sem_post(&wake_);
  while (half_rounds_.load() < goal && phase_.load() != Phase::kResting) sleep_ns(20 * kMicrosecond);
}

CollectorThread* own_thread() {
  CollectorThread* thread = started_thread.load(std::memory_order_acquire);
  return thread != nullptr && thread->is_in_this_process() && !is_collector_thread ? thread : nullptr;
}

}  // namespace

std::span<const Collector* const> collectors() {
  return {&__start_gputap_collectors, &__stop_gputap_collectors};
}

const Collector* collector_of(Backend backend) {
  const std::span all = collectors();
  const auto found = std::ranges::find(all, backend, &Collector::backend);
  return found != all.end() ? *found : nullptr;
}

void sample_each_round(void (*sample)()) { sampler = sample; }

void start_polling(const Collector& collector) {
  const SystemCallScope scope;
  per_process<CollectorThread>().add(&collector);
}

void renew_exit_handler() { (void)std::atexit(collect_before_exit); }

void collect_before_exit() noexcept {
  if (CollectorThread* thread = own_thread()) {
    const SystemCallScope scope;
    thread->collect_before_exit();
  }
}

void collect_now() noexcept {
  if (CollectorThread* thread = own_thread()) {
    const SystemCallScope scope;
    thread->collect_now();
  }
}

bool is_exiting() { return per_process<CollectorThread>().is_exiting(); }

void resume_collecting() noexcept {
  if (CollectorThread* thread = own_thread()) thread->resume();
}

[[gnu::hot]] bool on_collector_thread() { return is_collector_thread; }

}  // namespace gputap::inject
