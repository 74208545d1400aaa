// Calls CUPTI's profiling functions, which each take one struct that begins with its size. They are looked up
// when they are called, since a libcupti before CUDA 12.6 traces well without them.
#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <string>

#include "counters/expression.h"

// The further arguments fill the struct, after its size and its private pointer.
#define GPUTAP_CUPTI(library, function, ...)                                           \
  ::gputap::counters::call_cupti(static_cast<decltype(&::function)>(nullptr), library, \
                                 #function __VA_OPT__(, ) __VA_ARGS__)

namespace gputap::counters {

inline std::string cupti_failure(const char* function, CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "this user may not read the GPU's counters. Run as root, give a container --cap-add SYS_ADMIN, "
             "or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "another process holds the GPU's counters. Stop it, or for DCGM run `dcgmi profile --pause`";
    case CUPTI_ERROR_API_NOT_IMPLEMENTED:
      return "they need the libcupti of CUDA 12.6 or newer; GPUTAP_CUPTI chooses one";
    default:
      return std::string(function) + " failed with CUPTI's error " + std::to_string(result) +
             ". It needs libnvperf_host.so beside libcupti, and a GPU that is not shared through MPS or vGPU";
  }
}

template <class Parameters>
struct CuptiAnswer {
  explicit operator bool() const { return result == CUPTI_SUCCESS; }
  const Parameters* operator->() const { return &parameters; }
  // NOLINTNEXTLINE(modernize-use-nodiscard): some are called only to throw
  Parameters checked() const {
    if (result != CUPTI_SUCCESS) throw UsageError(cupti_failure(function, result));
    return parameters;
  }

  const char* function;
  Parameters parameters;
  CUptiResult result = CUPTI_ERROR_API_NOT_IMPLEMENTED;
};

// CUPTI takes the size up to the end of the last field, which sizeof exceeds where the struct ends in
// padding.
template <class Parameters>
inline constexpr size_t kCuptiSize = sizeof(Parameters);
#define GPUTAP_PADDED(Parameters) \
  template <>                     \
  inline constexpr size_t kCuptiSize<Parameters> = Parameters##_STRUCT_SIZE;
GPUTAP_PADDED(CUpti_Profiler_Host_GetMetricProperties_Params)
GPUTAP_PADDED(CUpti_RangeProfiler_SetConfig_Params)
GPUTAP_PADDED(CUpti_RangeProfiler_Stop_Params)
GPUTAP_PADDED(CUpti_PmSampling_SetConfig_Params)
GPUTAP_PADDED(CUpti_PmSampling_DecodeData_Params)
#undef GPUTAP_PADDED

template <class Parameters, class... Fields>
CuptiAnswer<Parameters> call_cupti(CUptiResult (*function)(Parameters*), void* library, const char* name,
                                   Fields... fields) {
  CuptiAnswer<Parameters> answer{name, {kCuptiSize<Parameters>, nullptr, fields...}};
  function = reinterpret_cast<decltype(function)>(dlsym(library, name));
  if (function != nullptr) {
    answer.result = function(&answer.parameters);
  } else {
    dlerror();
  }
  return answer;
}

}  // namespace gputap::counters
