#include "inject/stacks/sampler.h"

#include <array>
#include <mutex>
#include <vector>

namespace gputap::inject {
namespace {

// About half a millisecond, on either clock.
constexpr uint64_t kLeastSilentTicks = uint64_t{1} << 20;
// A thread that stays in one place says so once a second, so that a live trace shows for how long.
constexpr uint32_t kRoundsBetweenRepeats = 20;

struct WatchedThreads {
  std::mutex mutex;
  std::vector<std::weak_ptr<WatchedThread>> all;
};

}  // namespace

void WatchedThread::sample() {
  const uint64_t called_at = called_at_.load(std::memory_order_relaxed);
  const Time time = now();
  const python::Interpreter* interpreter = interpreter_.load(std::memory_order_acquire);
  if (interpreter == nullptr || time.value < called_at + kLeastSilentTicks) return;
  std::array<RawFrame, kMaxStackDepth> frames;
  const size_t count =
      interpreter->walk(thread_state_.load(std::memory_order_relaxed), python::Owner::kOtherThread, frames);
  const uint32_t root = root_ != nullptr && count != 0 ? root_->load(std::memory_order_relaxed) : 0;
  const uint32_t frame =
      path_.number({std::span(frames).first(count), root, interpreter, python::Owner::kOtherThread});
  const bool has_left_python = root_ != nullptr && count == 0 && written_.frame != 0;
  const bool is_news = frame != written_.frame || called_at > written_.time.value;
  if ((frame == 0 && !has_left_python) || (!is_news && ++repeats_ < kRoundsBetweenRepeats)) return;
  repeats_ = 0;
  written_ = {.time = time, .thread = thread_, .frame = frame};
  if (Writer out; out) out.write_detail(written_);
}

std::shared_ptr<WatchedThread> watch_thread(const std::atomic<uint32_t>* root) {
  auto thread = std::make_shared<WatchedThread>(root);
  auto& [mutex, all] = per_process<WatchedThreads>();
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& each) { return each.expired(); });
  all.push_back(thread);
  return thread;
}

void sample_silent_threads() {
  auto& [mutex, all] = per_process<WatchedThreads>();
  std::unique_lock lock(mutex);
  const auto threads = all;
  lock.unlock();
  for (const auto& each : threads) {
    if (const auto thread = each.lock()) thread->sample();
  }
}

}  // namespace gputap::inject
