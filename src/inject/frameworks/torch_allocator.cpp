// PyTorch's caching allocator reports each tensor, and each request that it cannot meet, to two functions of
// libc10, whether or not a profiler runs. Standing in front of them tells who holds the device's memory.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "inject/core/agent.h"
#include "inject/core/libraries.h"
#include "inject/core/overhead.h"
#include "inject/core/window.h"
#include "inject/frameworks/tensor_choice.h"
#include "inject/frameworks/torch_settings.h"
#include "inject/stacks/stacks.h"

// The names fix the parameters. A PyTorch that changes them has other names, and never comes here.
#define GPUTAP_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define GPUTAP_REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace gputap::inject {

struct TorchDevice {
  // A build for ROCm calls its devices CUDA too.
  bool is_gpu() const { return type == 1 && index >= 0; }

  int8_t type;
  int8_t index;
};

namespace {

bool is_followed(TorchDevice device) {
  return device.is_gpu() && wanted_operators() != wire::Operators::kNone && has_recorder() && !is_paused();
}

struct LightTensors {
  std::atomic<bool> has_left_out{false};
  torch::TensorChoice choice;
};

// A negative size is that of a free.
bool is_left_out(const void* address, int64_t bytes, size_t total, TorchDevice device) {
  if (light_period() == 0) return false;
  auto& [has_left_out, choice] = per_process<LightTensors>();
  const torch::TensorChoice::Tensor tensor{reinterpret_cast<uintptr_t>(address),
                                           static_cast<uint64_t>(std::abs(bytes))};
  if (bytes < 0 ? choice.takes_free(tensor)
                : choice.takes_allocation(tensor, static_cast<uint8_t>(device.index), total))
    return false;
  if (!has_left_out.load(std::memory_order_relaxed) && !has_left_out.exchange(true)) [[unlikely]] {
    set_property(kTensorsProperty, "some");
  }
  return true;
}

// The allocator holds its lock, so a device's times are in the order of its totals.
[[gnu::noinline]] void record_tensor(MemoryAction action, const void* address, int64_t bytes, size_t total,
                                     size_t reserved, TorchDevice device) {
  Time time;
  const uint32_t frame = action != MemoryAction::kFree ? current_stack(time) : 0;
  static GPUTAP_THREAD_LOCAL SampleTurn turn;
  const TimedOverhead timed(turn);
  if (Writer out; out) {
    out.write(Allocation{.time = time ? time : now(),
                         .address = reinterpret_cast<uintptr_t>(address),
                         .bytes = static_cast<uint64_t>(std::abs(bytes)),
                         .agent = static_cast<uint8_t>(device.index),
                         .backend = Backend::kCuda,
                         .kind = MemoryKind::kTensor,
                         .action = action,
                         .total_bytes = total,
                         .reserved_bytes = reserved,
                         .frame = frame});
  }
}

template <class Function>
Function shadowed(std::atomic<void*>& known, const char* name, const void* caller) {
  if (known.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
    known = find_shadowed(name, caller);
  }
  return reinterpret_cast<Function>(known.load(std::memory_order_relaxed));
}

}  // namespace

__attribute__((visibility("default"))) void report_usage(void* address, int64_t bytes, size_t total,
                                                         size_t reserved,
                                                         TorchDevice device) asm(GPUTAP_REPORT_USAGE);
__attribute__((visibility("default"))) void report_out_of_memory(
    int64_t bytes, size_t total, size_t reserved, TorchDevice device) asm(GPUTAP_REPORT_FAILURE);

[[gnu::hot]] void report_usage(void* address, int64_t bytes, size_t total, size_t reserved,
                               TorchDevice device) {
  guarded([&] {
    if (is_followed(device) && !is_left_out(address, bytes, total, device))
      record_tensor(bytes < 0 ? MemoryAction::kFree : MemoryAction::kAllocate, address, bytes, total,
                    reserved, device);
  });
  static std::atomic<void*> real{nullptr};
  if (const auto next =
          shadowed<decltype(&report_usage)>(real, GPUTAP_REPORT_USAGE, __builtin_return_address(0)))
    next(address, bytes, total, reserved, device);
}

void report_out_of_memory(int64_t bytes, size_t total, size_t reserved, TorchDevice device) {
  if (is_followed(device)) record_tensor(MemoryAction::kFail, nullptr, bytes, total, reserved, device);
  static std::atomic<void*> real{nullptr};
  if (const auto next =
          shadowed<decltype(&report_out_of_memory)>(real, GPUTAP_REPORT_FAILURE, __builtin_return_address(0)))
    next(bytes, total, reserved, device);
}

}  // namespace gputap::inject
