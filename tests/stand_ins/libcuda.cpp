// Stands in for NVIDIA's driver: two devices, and the loading of CUDA_INJECTION64_PATH.

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "stand_ins/cuda_hooks.h"

stand_in::Tool stand_in::tool;

namespace {

std::atomic<bool> is_started{false};

template <class Value>
CUresult answer(Value* out, Value value) {
  *out = value;
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

}  // namespace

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

CUresult cuDeviceGetCount(int* count) { return answer(count, 2); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return answer(value, 9);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return answer(value, 0);
  return attribute == CU_DEVICE_ATTRIBUTE_WARP_SIZE ? answer(value, 32) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return answer(device, static_cast<CUdevice>(stand_in::tool.current_device));
}

CUresult cuCtxSynchronize() {
  stand_in::tool.synchronize();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction /*function*/) {
  return answer(value, attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 16 : 0);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::strncpy(name, "NVIDIA stand-in", static_cast<size_t>(size));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return answer(uuid, {{static_cast<char>(device + 1)}});
}
}
