// The part of the driver's stand-in that `record --light` meets: the entry points through which the runtime's
// stand-in calls, cuGetProcAddress, and the events and gates of a tool.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/system.h"
#include "schema/driver_functions.h"
#include "stand_ins/cuda_hooks.h"

namespace {

using stand_in::tool;

thread_local stand_in::ProgramsCall programs_call;

uint64_t& end_of(CUevent event) { return *reinterpret_cast<uint64_t*>(event); }

}  // namespace

void stand_in::announce(const ProgramsCall& call) { programs_call = call; }

std::optional<CUresult> stand_in::serve_program(std::string_view name, uint64_t first) {
  if (programs_call.body == nullptr || programs_call.name != name || programs_call.first != first) return {};
  return (*std::exchange(programs_call.body, nullptr))();
}

#define GPUTAP_ENTRY(symbol, name)                                                                         \
  extern "C" int entry_##symbol(GPUTAP_DRIVER_PARAMETERS) __asm__(#symbol);                                \
  int entry_##symbol(uint64_t first, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, \
                     uint64_t, uint64_t, uint64_t) {                                                       \
    return stand_in::serve_program(#name, first).value_or(CUDA_ERROR_UNKNOWN);                             \
  }

GPUTAP_ENTRY(cuLaunchKernel, cuLaunchKernel)
GPUTAP_ENTRY(cuLaunchKernel_ptsz, cuLaunchKernel)
GPUTAP_ENTRY(cuGraphLaunch, cuGraphLaunch)
GPUTAP_ENTRY(cuMemcpy, cuMemcpy)
GPUTAP_ENTRY(cuStreamSynchronize, cuStreamSynchronize)
GPUTAP_ENTRY(cuStreamWaitEvent, cuStreamWaitEvent)
GPUTAP_ENTRY(cuEventSynchronize, cuEventSynchronize)
GPUTAP_ENTRY(cuEventQuery, cuEventQuery)
GPUTAP_ENTRY(cuStreamBeginCapture_v2, cuStreamBeginCapture_v2)
GPUTAP_ENTRY(cuStreamEndCapture, cuStreamEndCapture)
GPUTAP_ENTRY(cuGraphInstantiate_v2, cuGraphInstantiate_v2)
GPUTAP_ENTRY(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset_v2)
GPUTAP_ENTRY(cuProfilerStart, cuProfilerStart)
GPUTAP_ENTRY(cuProfilerStop, cuProfilerStop)

extern "C" {

CUresult cuGetProcAddress(const char* name, void** found, int /*version*/, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* /*status*/) {
  void* const self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  // Libc's own, which the real driver has no need of.
  const auto look_up =
      reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  for (const char* ending : {flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? "_ptsz" : "_v2", ""}) {
    *found = look_up(self, (std::string(name) + ending).c_str());
    if (*found != nullptr) return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  if (const auto result = stand_in::serve_program("cuEventCreate", std::bit_cast<uint64_t>(event)))
    return *result;
  const std::lock_guard lock(tool.mutex);
  *event = reinterpret_cast<CUevent>(&tool.events.emplace_back());
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (const auto result = stand_in::serve_program("cuEventRecord", std::bit_cast<uint64_t>(event)))
    return *result;
  const std::lock_guard lock(tool.mutex);
  if ((tool.capturing >> stand_in::number_of(stream) & 1) != 0) std::abort();
  // On an H200, events around a kernel read this much more than CUPTI's time and an empty pair together.
  static std::map<CUstream, uint64_t> latest_ends;
  const uint64_t handover_ns = stand_in::free_at(stream) != latest_ends[stream] ? 1000 : 0;
  latest_ends[stream] = end_of(event) = stand_in::occupy(stream, stand_in::kEventNs + handover_ns);
  if (stand_in::is_behind_gate(stream)) tool.gate.events.push_back(&end_of(event));
  return CUDA_SUCCESS;
}

CUresult elapsed_time(float* milliseconds, CUevent from, CUevent to) __asm__("cuEventElapsedTime");
CUresult elapsed_time(float* milliseconds, CUevent from, CUevent to) {
  const std::lock_guard lock(tool.mutex);
  // From another thread than the one that captures, it would spoil the capture.
  if (tool.capturing != 0) std::abort();
  const bool is_held = tool.gate.is_closed() && std::ranges::count(tool.gate.events, &end_of(to)) != 0;
  if (is_held || end_of(to) > std::min<uint64_t>(gputap::clock_ns(), tool.fault_ns - 1))
    return CUDA_ERROR_NOT_READY;
  *milliseconds =
      static_cast<float>(static_cast<double>(static_cast<int64_t>(end_of(to) - end_of(from))) / 1e6);
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
  if (const auto result = stand_in::serve_program("cuStreamQuery", std::bit_cast<uint64_t>(stream)))
    return *result;
  const std::lock_guard lock(tool.mutex);
  if (tool.capturing != 0) std::abort();
  const bool is_idle = stand_in::free_at(stream) <= std::min<uint64_t>(gputap::clock_ns(), tool.fault_ns - 1);
  return is_idle && !stand_in::is_behind_gate(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned /*flags*/) {
  if (std::getenv("STAND_IN_NO_GATES") != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
  const std::lock_guard lock(tool.mutex);
  const uint64_t opens_ns = stand_in::occupy(stream, 0);
  tool.gate = {std::bit_cast<uint32_t*>(address), value, &stand_in::free_at(stream), opens_ns};
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** memory, size_t /*bytes*/, unsigned /*flags*/) {
  const std::lock_guard lock(tool.mutex);
  if (tool.capturing != 0) std::abort();
  *memory = &tool.events.emplace_back();
  return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  *id = stand_in::number_of(stream);
  return CUDA_SUCCESS;
}

// The first takes turns with the default streams.
CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  *flags = stand_in::number_of(stream) == 0 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
  return CUDA_SUCCESS;
}

CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                      CUgraph* graph) __asm__("cuStreamGetCaptureInfo_v2");
CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/, CUgraph* graph) {
  *graph = std::bit_cast<CUgraph>(uintptr_t{1});
  return cuStreamIsCapturing(stream, status);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  stand_in::pushed_context() = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = std::exchange(stand_in::pushed_context(), nullptr);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* /*flags*/, int* is_active) {
  *is_active = 1;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = stand_in::context_handle(static_cast<uint32_t>(device));
  return CUDA_SUCCESS;
}

// An address is the type of its memory, as CUmemorytype has it, shifted left by 32 bits.
CUresult cuPointerGetAttributes(unsigned /*count*/, CUpointer_attribute* /*wanted*/, void** answers,
                                CUdeviceptr address) {
  *static_cast<unsigned*>(answers[0]) = static_cast<unsigned>(address >> 32);
  return CUDA_SUCCESS;
}
}

CUcontext& stand_in::pushed_context() {
  thread_local CUcontext context = nullptr;
  return context;
}

uint64_t& stand_in::free_at(CUstream stream) {
  const bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  return tool.busy_until.at(is_default ? tool.current_device.load() : device_of(stream))
      .at(number_of(stream));
}

bool stand_in::is_behind_gate(CUstream stream) {
  return tool.gate.free_at == &free_at(stream) && tool.gate.is_closed();
}

uint64_t stand_in::occupy(CUstream stream, uint64_t duration_ns) {
  uint64_t& free = free_at(stream);
  uint64_t reached = gputap::clock_ns() + kLatencyNs;
  // Another process has the device for all but the start of each slice.
  static const bool is_shared = gputap::environment_value("STAND_IN_FAULT") == "shared";
  constexpr uint64_t kSliceNs = 2'000'000;
  if (is_shared && reached % kSliceNs > kSliceNs / 20) reached += kSliceNs - reached % kSliceNs;
  if (!is_behind_gate(stream)) return free = std::max(free, reached) + duration_ns;
  // The gate opens after the last call behind it, and all that it holds moves with that.
  const uint64_t delay = std::max(reached, tool.gate.opens_ns) - tool.gate.opens_ns;
  tool.gate.opens_ns += delay;
  for (uint64_t* event : tool.gate.events) *event += delay;
  return free += delay + duration_ns;
}
