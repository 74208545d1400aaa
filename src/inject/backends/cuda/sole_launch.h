// What it takes to do CUDA calls of one's own around the application's launches.
#pragma once

#include <cuda.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <shared_mutex>

#include "inject/backends/cuda/function_roles.h"
#include "inject/core/counting.h"
#include "inject/core/host.h"

namespace gputap::cuda {

// While it is set, this thread's calls to CUDA are gputap's own.
inline GPUTAP_THREAD_LOCAL bool is_in_own_call = false;

class OwnCalls {
 public:
  OwnCalls() = default;
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() { is_in_own_call = was_in_; }

 private:
  inject::SystemCallScope scope_;
  bool was_in_ = std::exchange(is_in_own_call, true);
};

// By what cuStreamEndCapture gave. A capture also ends where it has failed.
inline bool has_ended_capture(CUresult result) { return result != CUDA_ERROR_ILLEGAL_STATE; }

// Of streams into graphs. A synchronisation would spoil one on any thread.
class Captures {
 public:
  bool any() const { return open_ != 0; }
  void before(TurningPoint point) { open_ += point == TurningPoint::kBeginsCapture ? 1 : 0; }
  void after(TurningPoint point, const void* returned);

 private:
  std::atomic<int> open_{0};
};

// Chooses the launches to inspect, and gives one the device to itself. Any thread.
class SoleLaunches {
 public:
  struct Launch {
    // 0 where it gets none.
    uint64_t id = 0;
    uint32_t device = 0;
    bool is_chosen = false;
  };

  // Once for each launch, so that every run of a program numbers them alike. `symbol` gives the kernel's.
  Launch choose(inject::Counting& counting, Role role, const std::function<const char*()>& symbol);

  // Around each launch. With `wants_device`, the first waits for all earlier work of the context, and keeps
  // other threads from launching. It says whether the launch has the device.
  bool begin(bool wants_device);
  void end();

  // No launch is under way while this lives.
  std::unique_lock<std::shared_mutex> before(TurningPoint point);
  void after(TurningPoint point, const void* returned) { captures_.after(point, returned); }

 private:
  std::shared_mutex mutex_;
  Captures captures_;
};

}  // namespace gputap::cuda
