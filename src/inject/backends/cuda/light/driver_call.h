// A call of the driver that the light depth has intercepted.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <tuple>

#include "inject/backends/cuda/streams.h"
#include "inject/core/record_sink.h"
#include "schema/driver_functions.h"

namespace gputap::cuda::light {

enum class Action : uint8_t {
  // These give the device work.
  kLaunch,
  kLaunchWithConfig,
  kLaunchCooperative,
  kLaunchGraph,
  kCopy,
  kCopyOnDevice,
  kCopyToPeer,
  kCopy2d,
  kCopy3d,
  kCopyOtherwise,
  kFill,
  kFill2d,
  // These order it, or wait for it.
  kAwaitStream,
  kAwaitCurrentContext,
  kAwaitContext,
  kAwaitEvent,
  kQueryStream,
  kQueryEvent,
  kRecordEvent,
  kWaitForEvent,
  kWaitOtherwise,
  kHoldStream,
  // These are about memory.
  kAllocate,
  kAllocatePitched,
  kAllocateManaged,
  kAllocatePinned,
  kCreateMemory,
  kMap,
  kFree,
  kFreePinned,
  // These are recorded as calls.
  kOther,
  kInstantiate,
  // These are only followed.
  kUpdateGraph,
  kDestroyGraph,
  kCreateEvent,
  kBeginCapture,
  kEndCapture,
  kUnloadCode,
  kDestroyStream,
  kDestroyContext,
  kDestroyGreenContext,
  kResetDevice,
  kReleaseDevice,
  kOpenWindow,
  kCloseWindow,
  kLookUp,
};

struct HookedFunction {
  const char* symbol = nullptr;
  int since = 0;
  Action action{};
  int stream_at = -1;
};

struct DriverCall {
  // Above the bits of its own type, a word holds anything.
  template <class Parameter>
  Parameter at(size_t place) const {
    if constexpr (std::is_pointer_v<Parameter>) {
      return std::bit_cast<Parameter>(words[place]);
    } else {
      return static_cast<Parameter>(words[place]);
    }
  }

  // The legacy default stream has one handle here, and the thread's own another.
  CUstream named(CUstream stream) const {
    stream = explicit_stream(stream, is_per_thread);
    return stream != nullptr ? stream : CU_STREAM_LEGACY;
  }
  CUstream stream() const {
    return named(function.stream_at >= 0 ? at<CUstream>(static_cast<size_t>(function.stream_at)) : nullptr);
  }

  // Exactly once. It lets a thread's cancellation through.
  CUresult pass_on() const { return static_cast<CUresult>(std::apply(real, words)); }

  const HookedFunction& function;
  DriverEntry real = nullptr;
  bool is_per_thread = false;
  const std::array<uint64_t, 11>& words;
  // False where CUPTI records it, in a window of full tracing.
  bool is_recorded = true;
};

inline uint64_t next_correlation() {
  // Far above CUPTI's, whose windows lie in the same trace.
  static constinit std::atomic<uint64_t> last{uint64_t{1} << 44};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

// The two ends of a call in the trace. Both do nothing for one that CUPTI records.
inject::ApiCall begin_call(const DriverCall& call) noexcept;
Time end_call(const DriverCall& call, const inject::ApiCall& begun, CUresult result) noexcept;

// Of a kernel or a graph: ahead of its call, and after one that failed. `name` lives as long as the process.
void write_launch(const inject::ApiCall& begun, const char* name, uint32_t frame, Start start);
void write_refusal(const inject::ApiCall& begun, CUresult result);

// Each passes the call on.
CUresult give_work(const DriverCall& call);
CUresult order_work(const DriverCall& call);
CUresult change_memory(const DriverCall& call);
CUresult follow(const DriverCall& call);

}  // namespace gputap::cuda::light
