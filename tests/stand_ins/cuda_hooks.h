// How the stand-ins for libcuda and libcupti reach each other. They model what tests/system/test_cuda.py
// checks on a real GPU too, and nothing more.
#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace stand_in {

struct Work {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  const char* name = nullptr;
  uint32_t device = 0;
  uint32_t stream = 0;
  uint32_t correlation = 0;
  uint64_t graph_node = 0;
  uint64_t duration_ns = 1000;
  // On CLOCK_BOOTTIME. Set when the work is submitted.
  uint64_t end_ns = 0;
  uint64_t bytes = 0;
  // The copy's kind, or the memory operation.
  uint8_t detail = 0;
  bool is_shaped = false;
  bool is_pinned = false;
  // What every call gives once it has run.
  CUresult fault = CUDA_SUCCESS;
};

// From a call to an idle device, and what an event takes of its stream.
inline constexpr uint64_t kLatencyNs = 20'000;
inline constexpr uint64_t kEventNs = 3'000;

// The latest wait of a stream for a word in the host's memory.
struct Gate {
  bool is_closed() const { return word != nullptr && std::atomic_ref(*word).load() < value; }

  uint32_t* word = nullptr;
  uint32_t value = 0;
  const uint64_t* free_at = nullptr;
  uint64_t opens_ns = 0;
  std::vector<uint64_t*> events;
};

struct Tool {
  // Guards these three.
  std::mutex mutex;
  // By device and stream.
  std::array<std::array<uint64_t, 3>, 2> busy_until{};
  Gate gate;
  // When each of a tool's completes.
  std::deque<uint64_t> events;

  // A tool can be loaded while other threads launch.
  std::atomic<void (*)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data)> callback;
  std::atomic<void (*)(const Work& work)> submit;
  void (*synchronize)() = nullptr;
  std::atomic<uint32_t> current_device{0};
  std::atomic<bool> traces_whole_graphs{false};
  // One bit for each stream.
  std::atomic<uint32_t> capturing{0};
  // Of the graph that was last captured.
  std::vector<bool> are_nodes_kernels;
  // When the device stops.
  std::atomic<uint64_t> fault_ns{UINT64_MAX};
};

// A handle holds the numbers of its stream and its device, and is never one of the default streams'.
inline CUstream stream_handle(uint32_t stream, uint32_t device) {
  return std::bit_cast<CUstream>(uintptr_t{stream} << 12 | (device + 1) << 4);
}
inline uint32_t number_of(CUstream stream) {
  return static_cast<uint32_t>(std::bit_cast<uintptr_t>(stream) >> 12);
}
inline uint32_t device_of(const void* handle) {
  return static_cast<uint8_t>(std::bit_cast<uintptr_t>(handle) >> 4) - 1U;
}
inline CUcontext context_handle(uint32_t device) {
  return std::bit_cast<CUcontext>(stream_handle(0, device));
}

// In libcupti's range profiler. A traced kernel runs more instructions.
void count_kernel(const Work& work, bool is_traced);

// The call that the runtime is about to make of the driver. Any other is a tool's.
struct ProgramsCall {
  std::string_view name;
  uint64_t first = 0;
  const std::function<CUresult()>* body = nullptr;
};

// In libcuda.
void announce(const ProgramsCall& call);
std::optional<CUresult> serve_program(std::string_view name, uint64_t first);
CUcontext& pushed_context();
// These three need the mutex. The last gives the end of what it adds.
uint64_t& free_at(CUstream stream);
bool is_behind_gate(CUstream stream);
uint64_t occupy(CUstream stream, uint64_t duration_ns);
void print_assertion(const char* function);

// Defined in libcuda, and filled in when libcupti is loaded.
extern Tool& tool;

}  // namespace stand_in
