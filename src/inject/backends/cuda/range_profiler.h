// CUPTI's range profiler on one context, with a range for each kernel. All of it throws counters::UsageError.
#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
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

// A kernel's name, with its grid and block.
using KernelShape = std::pair<std::string, std::array<uint32_t, 6>>;

// For several passes CUPTI saves all the context's memory before each kernel, and restores it in between,
// which takes a large model 200 ms. Where one pass is enough for all but the counts of operations, only a
// shape's first launch is replayed.
class RangeProfiler {
 public:
  struct Result {
    std::vector<counters::Reading> readings;
    uint64_t duration_ns = 0;
  };

  RangeProfiler(CUcontext context, uint32_t device, std::vector<counters::Wanted> wanted);
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  CUcontext context() const { return context_; }
  // Whether it would take its operations from an earlier launch.
  bool is_repeat(const KernelShape& shape) const;

  // Every kernel that the context launches between these two is counted. Each must fit, and be added.
  void begin_pass(const KernelShape& first);
  bool fits(const KernelShape& shape) const;
  void add(const KernelShape& shape);
  std::vector<Result> end_pass();

 private:
  // Beginning and ending a pass takes about 13 ms, and a range 1 ms. So kernels in a row share one.
  static constexpr size_t kMaxKernels = 128;

  // Changing to one pass and back takes as long as so many replays.
  static constexpr size_t kReplaysOfChange = 4;

  struct Setup {
    explicit Setup(const std::string& chip);

    // `gauges` and then the duration follow the wanted ones among a range's values.
    void plan(std::span<const counters::Wanted> candidates, std::span<const char* const> gauges);

    counters::NvidiaMetrics metrics;
    std::vector<counters::Wanted> wanted;
    std::vector<const char*> names;
    counters::NvidiaMetrics::Schedule schedule;
  };

  struct FirstLaunch {
    // Empty until its pass has ended, or where that failed.
    std::vector<counters::Reading> operations;
    // The one that measures its work, and its value.
    size_t gauge = 0;
    double work = 0;
  };

  void enable();
  void disable();
  void plan_repeats(const std::string& chip, std::vector<counters::Wanted> wanted);
  void learn(FirstLaunch& first, std::span<const double> values) const;
  void complete(const FirstLaunch& first, std::span<const double> values, Result& result) const;

  CUcontext context_;
  Setup whole_;
  // Absent where every launch gets the whole.
  std::optional<Setup> repeat_;
  std::vector<const char*> gauges_;
  std::map<KernelShape, FirstLaunch> firsts_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  // Its layout is the profiler's, and is made with it.
  std::vector<uint8_t> image_;
  // Kernels in a row that were replayed although their shapes were known.
  size_t needless_replays_ = 0;
  // Of the open pass. Its kernels are null without `repeat_`.
  Setup* setup_ = &whole_;
  std::vector<FirstLaunch*> kernels_;
};

}  // namespace gputap::cuda
