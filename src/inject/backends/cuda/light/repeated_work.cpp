#include "inject/backends/cuda/light/repeated_work.h"

#include <bit>

#include "base/mix.h"
#include "inject/backends/common/api_call.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/light/functions.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nvtx/xla.h"

namespace gputap::cuda::light {
namespace {

struct Arguments {
  // 0 where they do not tell all of the work.
  uint64_t hash = 0;
  CUstream stream = nullptr;
};

uint64_t pair_of(unsigned high, unsigned low) { return uint64_t{high} << 32 | low; }

Arguments arguments_of(const DriverCall& call) {
  switch (call.function.action) {
    case Action::kLaunch: {
      const auto two = [&](size_t place) {
        return pair_of(call.at<unsigned>(place), call.at<unsigned>(place + 1));
      };
      return {mix(call.words[0], two(1), two(3), two(5), call.at<unsigned>(7)), call.stream()};
    }
    case Action::kLaunchWithConfig: {
      const auto* given = call.at<const CUlaunchConfig*>(0);
      if (given == nullptr || is_cooperative(given)) return {};
      return {mix(call.words[1], pair_of(given->gridDimX, given->gridDimY),
                  pair_of(given->gridDimZ, given->blockDimX), pair_of(given->blockDimY, given->blockDimZ),
                  pair_of(given->sharedMemBytes, static_cast<unsigned>(start_of(given)))),
              call.named(given->hStream)};
    }
    case Action::kCopyOnDevice:
    case Action::kFill:
      return {mix(0, call.words[2]), call.stream()};
    default:
      return {};
  }
}

}  // namespace

[[gnu::hot]] uint64_t cue_of(const DriverCall& call, Time time) noexcept {
  const Streams& all = streams();
  // XLA's ranges add to a kernel's stack.
  if (!call.is_recorded || all.has_captures() || nccl::is_in_call() || nccl::awaits_kernel() ||
      nvtx::xla_domain.load(std::memory_order_relaxed) != nullptr || inject::record_sink() != nullptr)
    return 0;
  const auto [arguments, stream] = arguments_of(call);
  if (arguments == 0 || stream == CU_STREAM_PER_THREAD) return 0;
  const uint64_t stack = inject::stack_fingerprint(time);
  if (stack == 0) return 0;
  const void* place = stream == CU_STREAM_LEGACY ? static_cast<void*>(current_context()) : stream;
  // Each of these only rises.
  const uint64_t changes = all.generation() + kernel_generation() + inject::lesson_epoch();
  return mix(arguments, std::bit_cast<uintptr_t>(&call.function), std::bit_cast<uintptr_t>(place), stack,
             changes << 16 | (fork_generation & UINT16_MAX));
}

[[gnu::hot]] CUresult repeat_work(const DriverCall& call, Time time, const Routine::Entry& entry) {
  const inject::ApiCall begun{.name = call.function.symbol,
                              .correlation = next_correlation(),
                              .begin = time,
                              .frame = entry.origin.frame,
                              .signature = entry.origin.signature,
                              .api = inject::Api::kCudaDriver,
                              .matters = true};
  if (entry.kernel != nullptr) write_launch(begun, entry.kernel, begun.frame, entry.start);
  const CUresult result = call.pass_on();
  const Time end = end_call(call, begun, result);
  if (result == CUDA_SUCCESS) [[likely]] {
    inject::guarded([&] { entry.stream->end_repeat(*entry.kind, {begun.correlation, time, end}); });
  } else if (entry.kernel != nullptr) {
    write_refusal(begun, result);
  }
  return result;
}

}  // namespace gputap::cuda::light
