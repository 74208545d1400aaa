// How the stand-ins for libcuda and libcupti reach each other. They model what tests/system/test_cuda.py
// checks on a real GPU too, and nothing more.
#pragma once

#include <cupti.h>

#include <atomic>
#include <bit>
#include <cstdint>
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

struct Tool {
  void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = nullptr;
  void (*submit)(const Work& work) = nullptr;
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

// In libcuda.
void print_assertion(const char* function);

// Defined in libcuda, and filled in when libcupti is loaded.
extern Tool tool;

}  // namespace stand_in
