#pragma once

#include <cuda.h>

#include "inject/core/libraries.h"

namespace gputap::cuda {

inline constexpr uint32_t kWarpSize = 32;

// Calls a function of the driver that the application has loaded. False where that fails.
template <class... Parameters>
bool call_driver(const char* name, Parameters... arguments) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  CUresult (*function)(Parameters...) = nullptr;
  return driver != nullptr && inject::find_function(driver, name, function) &&
         function(arguments...) == CUDA_SUCCESS;
}

}  // namespace gputap::cuda
