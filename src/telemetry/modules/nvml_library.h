// NVIDIA's management library, which comes with the driver.
#pragma once

#include <dlfcn.h>
#include <nvml.h>

#include "telemetry/modules/module.h"

namespace gputap::modules {

inline void* nvml_library() {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return library;
}

template <class Function>
Function* nvml_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(nvml_library(), name));
}

// An older driver lacks some functions. Each place looks its own up once.
#define GPUTAP_NVML(name, ...)                                                          \
  [&] {                                                                                 \
    static auto* const function = nvml_function<decltype(name)>(#name);                 \
    return function != nullptr ? function(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND; \
  }()

// Throws Absence.
inline void check(nvmlReturn_t result) {
  if (result == NVML_SUCCESS) return;
  const bool is_lacking = result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_FUNCTION_NOT_FOUND ||
                          result == NVML_ERROR_DRIVER_NOT_LOADED;
  throw Absence(
      is_lacking                           ? GPUTAP_MODULE_NOT_SUPPORTED
      : result == NVML_ERROR_NO_PERMISSION ? GPUTAP_MODULE_NO_PERMISSION
      : result == NVML_ERROR_IN_USE        ? GPUTAP_MODULE_CONFLICT
                                           : GPUTAP_MODULE_DEVICE_ERROR,
      std::string("NVML says: ") + nvml_function<decltype(nvmlErrorString)>("nvmlErrorString")(result));
}

}  // namespace gputap::modules
