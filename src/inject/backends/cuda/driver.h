#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>

#include "inject/core/libraries.h"

namespace gputap::cuda {

inline constexpr uint32_t kWarpSize = 32;

// A function of the driver that the application has loaded. A static one is looked up only once.
template <class... Parameters>
class DriverFunction {
 public:
  constexpr explicit DriverFunction(const char* name) : name_(name) {}

  // False where the call fails.
  bool operator()(Parameters... arguments) {
    auto* function = function_.load(std::memory_order_acquire);
    if (function == nullptr) {
      void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
      if (driver == nullptr || !inject::find_function(driver, name_, function)) return false;
      function_.store(function, std::memory_order_release);
    }
    return function(arguments...) == CUDA_SUCCESS;
  }

 private:
  const char* name_;
  std::atomic<CUresult (*)(Parameters...)> function_{nullptr};
};

template <class... Parameters>
bool call_driver(const char* name, Parameters... arguments) {
  return DriverFunction<Parameters...>(name)(arguments...);
}

}  // namespace gputap::cuda
