// CUPTI's PC sampling in one context. One thread at a time. Each function throws counters::UsageError.
#pragma once

#include <cupti_pcsampling.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace gputap::cuda {

class PcSampler {
 public:
  PcSampler(CUcontext context, uint64_t period_cycles);
  PcSampler(const PcSampler&) = delete;
  PcSampler& operator=(const PcSampler&) = delete;
  ~PcSampler();

  CUcontext context() const { return context_; }

  using Visitor =
      std::function<void(const CUpti_PCSamplingPCData&, const std::string& reason, uint32_t samples)>;

  // Both while the context is idle. The second returns how many samples the hardware dropped.
  void start();
  uint64_t stop(const Visitor& visit);

 private:
  struct Batch {
    void make_room(size_t reasons);

    CUpti_PCSamplingData data{};
    std::vector<CUpti_PCSamplingPCData> instructions;
    std::vector<CUpti_PCSamplingStallReason> stalls;
  };

  void configure(uint64_t period_cycles);
  void disable();

  CUcontext context_;
  // By CUPTI's index. Only those that add up to all samples.
  std::map<uint32_t, std::string> reasons_;
  // CUPTI keeps the first, and copies from it into the second.
  Batch configured_;
  Batch fetched_;
};

// The number by which samples name their cubin.
uint64_t cubin_number(std::string_view cubin);

}  // namespace gputap::cuda
