// Counters of a whole device over time, through CUPTI's PM sampling. All of it throws counters::UsageError.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "counters/nvidia_metrics.h"
#include "counters/request.h"

struct CUpti_PmSampling_Object;

namespace gputap::cuda {

class Sampler {
 public:
  Sampler(uint32_t device, std::vector<counters::Wanted> wanted);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  void start(uint64_t interval_ns);
  // Writes the samples that the device has finished.
  void poll();
  void stop();

 private:
  void clear_image();
  void write(size_t sample);
  void mend(std::vector<double>& values, std::span<const double> earlier) const;

  uint32_t device_;
  std::string chip_;
  std::vector<counters::Wanted> wanted_;
  // CUPTI keeps pointers to these two.
  std::vector<const char*> names_;
  counters::NvidiaMetrics::Schedule schedule_;
  counters::NvidiaMetrics metrics_;
  CUpti_PmSampling_Object* sampler_ = nullptr;
  std::vector<uint8_t> image_;
  // Of those in the image.
  size_t written_ = 0;
  // What the image held of unfinished samples as it was cleared. The rest of them are its first now.
  std::vector<std::vector<double>> torn_;
  uint64_t last_end_ = 0;
  bool is_first_ = true;
  bool skips_first_ = false;
};

}  // namespace gputap::cuda
