#pragma once

#include <cupti.h>

#include <cstdint>

namespace gputap::cuda {

// The clock that a guest asked CUPTI for. CUPTI itself stays on gputap's, because changing it mid-run
// leaves records in both, so the guest's copies of the records are converted.
class CuptiProxyClock {
 public:
  // Null stands for CUPTI's default, CLOCK_REALTIME.
  void choose(CUpti_TimestampCallbackFunc clock);
  uint64_t now() const;

  // Call before converting a batch of records.
  void synchronise();
  void convert(CUpti_Activity& record) const;

 private:
  struct Reading {
    uint64_t ours = 0;
    uint64_t theirs = 0;
    // Their reading fell between two of ours. PyTorch reads the cycle counter too.
    bool is_same_clock = false;
  };

  Reading read() const;
  uint64_t convert(uint64_t ours) const;

  CUpti_TimestampCallbackFunc clock_ = nullptr;
  Reading first_ = read();
  Reading last_ = first_;
};

}  // namespace gputap::cuda
