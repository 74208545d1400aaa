// Two halves of memory: any thread fills one, while a thread of its own hands the other to a callback.
#pragma once

#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "base/system.h"

namespace gputap {

class DoubleBuffer {
 public:
  using Deliver = std::function<void(std::span<const std::byte>)>;
  // Strings that last until their half has been delivered.
  using Texts = std::deque<std::string>;

  // With an interval, a half is also delivered after that long.
  DoubleBuffer(std::span<std::byte> memory, uint64_t interval_ns, Deliver deliver)
      : halves_{{{memory.first(memory.size() / 2)}, {memory.last(memory.size() / 2)}}},
        interval_(interval_ns),
        deliver_(std::move(deliver)) {
    const AllSignalsBlocked inherited;
    thread_ = std::thread([this] { run(); });
  }
  DoubleBuffer(const DoubleBuffer&) = delete;
  DoubleBuffer& operator=(const DoubleBuffer&) = delete;

  // Only where can_wait().
  ~DoubleBuffer() {
    flush();
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    lock.unlock();
    handed_over_.notify_one();
    thread_.join();
  }

  // Not on the delivery thread, nor in the child of a fork, which has none.
  bool can_wait() const { return std::this_thread::get_id() != thread_.get_id() && getpid() == pid_; }

  void set_interval(uint64_t interval_ns) {
    const std::lock_guard lock(mutex_);
    interval_ = std::chrono::nanoseconds(interval_ns);
    handed_over_.notify_one();
  }

  // Calls `write(address, texts)` with room for `size` bytes. `text_size` more count against the half.
  // False where both halves are full.
  template <class Write>
  bool push(size_t size, size_t text_size, bool waits, Write&& write) {
    std::unique_lock lock(mutex_);
    while (filling().used != 0 && filling().charged + size + text_size > filling().memory.size()) {
      if (is_idle()) {
        hand_over();
      } else if (waits && can_wait()) {
        done_.wait(lock);
      } else {
        return false;
      }
    }
    Half& half = filling();
    write(half.memory.data() + half.used, half.texts);
    half.used += size;
    half.charged += size + text_size;
    return true;
  }

  // Returns once everything pushed before has been delivered. Only where can_wait().
  void flush() {
    std::unique_lock lock(mutex_);
    const uint64_t goal = handed_ + (filling().used != 0 ? 1 : 0);
    while (delivered_ < goal) {
      if (is_idle()) hand_over();
      done_.wait(lock);
    }
  }

 private:
  struct Half {
    std::span<std::byte> memory;
    size_t used = 0;
    size_t charged = 0;
    Texts texts;
  };

  Half& filling() { return halves_[handed_ % 2]; }
  bool is_idle() const { return delivered_ == handed_; }

  void hand_over() {
    ++handed_;
    handed_over_.notify_one();
  }

  void run() {
    pthread_setname_np(pthread_self(), "gputap-deliver");
    std::unique_lock lock(mutex_);
    while (!is_closing_ || !is_idle()) {
      const std::chrono::nanoseconds interval = interval_;
      const auto has_news = [&] { return !is_idle() || is_closing_ || interval_ != interval; };
      if (interval.count() == 0) {
        handed_over_.wait(lock, has_news);
      } else if (!handed_over_.wait_for(lock, interval, has_news) && filling().used != 0) {
        hand_over();
      }
      if (is_idle()) continue;
      Half& half = halves_[delivered_ % 2];
      lock.unlock();
      deliver_(half.memory.first(half.used));
      half.texts.clear();
      lock.lock();
      half.used = half.charged = 0;
      ++delivered_;
      done_.notify_all();
    }
  }

  std::array<Half, 2> halves_;
  std::chrono::nanoseconds interval_;
  Deliver deliver_;
  pid_t pid_ = getpid();
  std::mutex mutex_;
  std::condition_variable handed_over_;
  std::condition_variable done_;
  uint64_t handed_ = 0;
  uint64_t delivered_ = 0;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace gputap
