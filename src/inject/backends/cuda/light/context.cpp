#include "inject/backends/cuda/light/context.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/median.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/light/placement.h"
#include "inject/backends/cuda/streams.h"

namespace gputap::cuda::light {
namespace {

// The driver gives milliseconds as a float, which is good for 30 ns up to here.
constexpr int64_t kLongestSpanNs = 500'000'000;
constexpr size_t kKeptCalibrations = 15;

// Runs `work` with that context current.
void in_context(CUcontext context, const auto& work) {
  static constinit DriverFunction<CUcontext> push("cuCtxPushCurrent_v2");
  static constinit DriverFunction<CUcontext*> pop("cuCtxPopCurrent_v2");
  if (current_context() == context) return work();
  if (!push(context)) return;
  work();
  pop(&context);
}

}  // namespace

Maybe32 device_in(CUcontext context) {
  static constinit DriverFunction<CUdevice*> get_device("cuCtxGetDevice");
  Maybe32 found;
  in_context(context, [&] {
    if (CUdevice device = 0; get_device(&device)) found = static_cast<uint32_t>(device);
  });
  return found;
}

Context::Context(CUcontext handle) : handle_(handle), device_(device_in(handle)) {
  const auto device = static_cast<CUdevice>(device_.value_or(0));
  unsigned flags = 0;
  int is_active = 0;
  CUcontext primary = nullptr;
  // Retaining one that is not active would create it.
  if (call_driver("cuDevicePrimaryCtxGetState", device, &flags, &is_active) && is_active != 0 &&
      call_driver("cuDevicePrimaryCtxRetain", &primary, device))
    call_driver("cuDevicePrimaryCtxRelease_v2", device);
  is_primary_ = primary == handle;
}

CUevent Context::take_event() {
  static constinit DriverFunction<CUevent*, unsigned> create("cuEventCreate");
  CUevent event = nullptr;
  if (const std::lock_guard lock(mutex_); !spare_.empty()) {
    event = spare_.back();
    spare_.pop_back();
    return event;
  }
  in_context(handle_, [&] { event = create(&event, CU_EVENT_DEFAULT) ? event : nullptr; });
  return event;
}

void Context::give_back(CUevent event) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(event);
}

uint32_t* Context::gate_word() {
  std::call_once(asked_for_word_, [&] {
    in_context(handle_, [&] {
      void* memory = nullptr;
      if (!call_driver("cuMemHostAlloc", &memory, sizeof(uint32_t), unsigned{CU_MEMHOSTALLOC_DEVICEMAP}))
        return;
      gate_word_ = static_cast<uint32_t*>(memory);
      *gate_word_ = 0;
    });
  });
  return gate_word_;
}

void Context::enter(const std::function<void()>& work) { in_context(handle_, work); }

bool Context::is_idle(CUstream stream) {
  static constinit DriverFunction<CUstream> query("cuStreamQuery");
  bool is_done = false;
  in_context(handle_, [&] { is_done = query(stream); });
  return is_done;
}

std::optional<int64_t> Context::read(CUevent event) {
  // It refuses an event that has not completed.
  static constinit DriverFunction<float*, CUevent, CUevent> elapsed("cuEventElapsedTime");
  float milliseconds = 0;
  bool has_completed = false;
  in_context(handle_, [&] {
    has_completed = elapsed(&milliseconds, reference_ != nullptr ? reference_ : event, event);
  });
  if (!has_completed) return std::nullopt;
  const int64_t ns = reference_ns_ + std::llround(double{milliseconds} * 1e6);
  if (reference_ == nullptr || ns - reference_ns_ > kLongestSpanNs) {
    std::swap(reference_, event);
    reference_ns_ = ns;
  }
  if (event != nullptr) give_back(event);
  return ns;
}

void Context::bound_clock(int64_t own_ns, uint64_t earliest_ns, uint64_t latest_ns) {
  const int64_t least = static_cast<int64_t>(earliest_ns) - own_ns;
  offset_ns_ =
      std::max(least, std::min(offset_ns_.value_or(least), static_cast<int64_t>(latest_ns) - own_ns));
}

void Context::add_calibration(int64_t ns) {
  calibrations_.push_back(std::max<int64_t>(ns, 0));
  if (calibrations_.size() > kKeptCalibrations) calibrations_.pop_front();
  std::vector<int64_t> copy(calibrations_.begin(), calibrations_.end());
  event_cost_ns_ = static_cast<uint64_t>(lower_median(copy)) + detail::kHandoverNs;
}

}  // namespace gputap::cuda::light
