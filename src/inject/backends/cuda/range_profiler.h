// CUPTI's range profiler on one context, with a range for each kernel. All of it throws counters::UsageError.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <vector>

#include "counters/nvidia_metrics.h"
#include "counters/place.h"
#include "counters/request.h"

struct CUpti_RangeProfiler_Object;

namespace gputap::cuda {

// Starts CUPTI's profiling half.
std::string chip_name(uint32_t device);

std::vector<counters::Reading> readings_of(std::span<const counters::Wanted> wanted,
                                           std::span<const double> values);

class RangeProfiler {
 public:
  // Beginning and ending a pass takes about 13 ms, and a range 1 ms. So kernels in a row share one.
  static constexpr size_t kMaxKernels = 128;

  struct Result {
    std::vector<counters::Reading> readings;
    uint64_t duration_ns = 0;
  };

  RangeProfiler(CUcontext context, uint32_t device, std::vector<counters::Wanted> wanted);
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  CUcontext context() const { return context_; }

  // Every kernel that the context launches between these two is counted.
  void begin_pass();
  std::vector<Result> end_pass();

 private:
  CUcontext context_;
  std::vector<counters::Wanted> wanted_;
  // Those, and then the duration.
  std::vector<const char*> names_;
  counters::NvidiaMetrics metrics_;
  counters::NvidiaMetrics::Schedule schedule_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<uint8_t> image_;
};

}  // namespace gputap::cuda
