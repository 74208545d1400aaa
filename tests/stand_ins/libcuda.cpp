// Stands in for NVIDIA's driver: two devices, and the loading of CUDA_INJECTION64_PATH.

#include <dlfcn.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "stand_ins/cuda_hooks.h"

// Never destroyed, since a tool calls the driver during exit.
stand_in::Tool& stand_in::tool = *new stand_in::Tool;

namespace {

std::atomic<bool> is_started{false};

template <class Value>
CUresult answer(Value* out, Value value) {
  *out = value;
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): device memory is the host's
void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// NOLINTNEXTLINE(cert-dcl50-cpp): only so is there a va_list
void print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  // Through a pointer, or a fortified build would call another function.
  int (*volatile plain)(FILE*, const char*, va_list) = vfprintf;
  plain(stderr, format, arguments);
  va_end(arguments);
}

}  // namespace

void stand_in::print_assertion(const char* function) {
  for (int thread = 0; thread < 2; ++thread) {
    print("%s", "cuda_device.cu");
    print(":%d", 7);
    print(": %s", function);
    print(": block: [0,0,0], thread: [%d,0,0", thread);
    print("] Assertion `%s", "address != nullptr");
    print("` failed.\n");
  }
}

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (path != nullptr && !is_started)
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  is_started = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("STAND_IN_DRIVER_VERSION");
  *version = chosen != nullptr ? static_cast<int>(std::strtol(chosen, nullptr, 10)) : 13000;
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  *count = stand_in::tool.are_nodes_kernels.size();
  for (size_t place = 0; nodes != nullptr && place < *count; ++place)
    nodes[place] = std::bit_cast<CUgraphNode>(std::bit_cast<uintptr_t>(graph) << 32 | place);
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  const bool is_kernel =
      stand_in::tool.are_nodes_kernels.at(static_cast<uint32_t>(std::bit_cast<uintptr_t>(node)));
  return answer(type, is_kernel ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_WAIT_EVENT);
}

CUresult cuDeviceGetCount(int* count) { return answer(count, 2); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return answer(value, 9);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return answer(value, 0);
  return attribute == CU_DEVICE_ATTRIBUTE_WARP_SIZE ? answer(value, 32) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return answer(device, static_cast<CUdevice>(stand_in::device_of(context)));
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  CUcontext pushed = stand_in::pushed_context();
  return answer(context,
                pushed != nullptr ? pushed : stand_in::context_handle(stand_in::tool.current_device));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, stand_in::context_handle(stand_in::device_of(stream)));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const bool is_active = (stand_in::tool.capturing >> stand_in::number_of(stream) & 1) != 0;
  return answer(status, is_active ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuCtxSynchronize() {
  if (const auto result = stand_in::serve_program("cuCtxSynchronize", 0)) return *result;
  stand_in::tool.synchronize();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction /*function*/) {
  return answer(value, attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 16 : 0);
}

// A function's handle is its name, and all are in one module.
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, reinterpret_cast<const char*>(function));
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction /*function*/) {
  return answer(module, reinterpret_cast<CUmodule>(&is_started));
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (const auto result = stand_in::serve_program("cuMemAlloc_v2", std::bit_cast<uint64_t>(address)))
    return *result;
  return answer(address, reinterpret_cast<CUdeviceptr>(std::malloc(bytes)));
}

CUresult cuMemFree(CUdeviceptr address) {
  if (const auto result = stand_in::serve_program("cuMemFree_v2", address)) return *result;
  std::free(on_host(address));
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  if (const auto result = stand_in::serve_program("cuMemsetD8_v2", address)) return *result;
  std::memset(on_host(address), value, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  std::memcpy(on_host(to), from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  std::memcpy(to, on_host(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::strncpy(name, "NVIDIA stand-in", static_cast<size_t>(size));
  return CUDA_SUCCESS;
}

// With STAND_IN_MIG, both devices are slices of the first GPU.
CUresult uuid_of_gpu(CUuuid* uuid, CUdevice device) __asm__("cuDeviceGetUuid");
CUresult uuid_of_gpu(CUuuid* uuid, CUdevice device) {
  return answer(uuid, {{static_cast<char>(std::getenv("STAND_IN_MIG") != nullptr ? 1 : device + 1)}});
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return answer(uuid, {{static_cast<char>(device + (std::getenv("STAND_IN_MIG") != nullptr ? 17 : 1))}});
}
}
