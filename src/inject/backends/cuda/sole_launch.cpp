#include "inject/backends/cuda/sole_launch.h"

#include "inject/backends/cuda/devices.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/kernel_ids.h"

namespace gputap::cuda {
namespace {

enum class Held : uint8_t { kNothing, kShared, kAlone };
GPUTAP_THREAD_LOCAL Held held_by_this_thread = Held::kNothing;

}  // namespace

void Captures::after(TurningPoint point, const void* returned) {
  const CUresult result = *static_cast<const CUresult*>(returned);
  const bool has_ended = point == TurningPoint::kEndsCapture && has_ended_capture(result) && any();
  if (has_ended || (point == TurningPoint::kBeginsCapture && result != CUDA_SUCCESS)) --open_;
}

SoleLaunches::Launch SoleLaunches::choose(inject::Counting& counting, Role role,
                                          const std::function<const char*()>& symbol) {
  if (role == Role::kLaunchesGraph)
    counting.explain(
        "kernels in CUDA graphs are traced and not inspected; run without graphs to look inside them");
  CUdevice device = 0;
  if (role == Role::kLaunchesGraph || captures_.any() || !describe_devices() ||
      !call_driver("cuCtxGetDevice", &device))
    return {};
  Launch launch{inject::per_process<KernelIds>().next(), static_cast<uint32_t>(device)};
  const char* name = symbol();
  launch.is_chosen = counting.takes(name != nullptr ? name : "", Backend::kCuda, launch.device, launch.id);
  return launch;
}

bool SoleLaunches::begin(bool wants_device) {
  mutex_.lock_shared();
  held_by_this_thread = Held::kShared;
  // First without the lock alone: earlier work may wait for what another thread has yet to launch.
  if (!wants_device || captures_.any() || !call_driver("cuCtxSynchronize")) return false;
  mutex_.unlock_shared();
  mutex_.lock();
  held_by_this_thread = Held::kAlone;
  return !captures_.any() && call_driver("cuCtxSynchronize");
}

void SoleLaunches::end() {
  const Held held = std::exchange(held_by_this_thread, Held::kNothing);
  if (held == Held::kShared) mutex_.unlock_shared();
  if (held == Held::kAlone) mutex_.unlock();
}

std::unique_lock<std::shared_mutex> SoleLaunches::before(TurningPoint point) {
  std::unique_lock lock(mutex_);
  captures_.before(point);
  return lock;
}

}  // namespace gputap::cuda
