// The metrics of one NVIDIA chip, from the part of libcupti that needs no GPU. One thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counters/catalogue.h"

struct CUpti_Profiler_Host_Object;

namespace gputap::counters {

// Whether its values add up over dispatches, as dram__bytes.sum does and dram__bytes.sum.per_second does not.
bool adds_up(std::string_view nvidia_metric);

// Whether it counts floating-point operations. Those take most of the passes, and follow from the work alone.
bool counts_operations(std::string_view nvidia_metric);

class NvidiaMetrics {
 public:
  struct Schedule {
    std::vector<uint8_t> image;
    size_t passes = 0;
  };

  // `chip` is a name such as GH100, or an architecture such as sm_90. All of these throw UsageError.
  NvidiaMetrics(void* cupti, std::string chip, bool is_for_sampling);
  NvidiaMetrics(const NvidiaMetrics&) = delete;
  NvidiaMetrics& operator=(const NvidiaMetrics&) = delete;
  ~NvidiaMetrics();

  // A name without a suffix stands for its usual one, such as ".sum".
  std::optional<Definition> find(std::string name) const;
  // Each with its usual suffix.
  std::vector<Definition> all() const;
  std::vector<std::string> names_like(const std::string& name) const;

  // Once only: CUPTI would add to the earlier ones.
  Schedule schedule(std::vector<const char*> names) const;
  // One range or sample of a decoded image. Empty where that fails.
  std::vector<double> evaluate(std::span<const uint8_t> image, size_t index,
                               std::vector<const char*> names) const;

 private:
  std::vector<std::string> base_names() const;

  void* cupti_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
};

}  // namespace gputap::counters
