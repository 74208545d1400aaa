// Where device work is seen. Intercepting the queues shows everything, but must begin with the first queue
// and code object. Otherwise HIP's own activity records stand in, which lack a kernel's shape and resources.
#pragma once

#include <atomic>
#include <cstdint>

namespace gputap::hsa {

enum class Mode : uint8_t {
  kHipActivity,
  // The tool is loaded, nobody has asked for more than roctracer gives, and the runtime is still unused.
  kUndecided,
  kIntercepting,
};

inline std::atomic<Mode> mode{Mode::kHipActivity};

inline bool is_intercepting() { return mode.load(std::memory_order_acquire) == Mode::kIntercepting; }

// At the first use of the runtime, the choice is final.
inline bool decide_to_intercept() {
  Mode undecided = Mode::kUndecided;
  mode.compare_exchange_strong(undecided, Mode::kHipActivity);
  return is_intercepting();
}

}  // namespace gputap::hsa
