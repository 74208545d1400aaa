// The counters in torch.profiler's traces.
#pragma once

#include <utility>
#include <vector>

#include "import/chrome_event.h"
#include "import/trace_builder.h"

namespace gputap::formats {

class KinetoCounters {
 public:
  explicit KinetoCounters(TraceBuilder& trace) : trace_(trace) {}

  // Of CUPTI's range profiler, for one kernel. Kineto makes its times up, by dividing the trace evenly.
  void add_range(const ChromeEvent& event);
  // Of a device, at an instant.
  void add_sample(const ChromeEvent& event, Backend backend);

  bool empty() const { return ranges_.empty(); }
  // The ranges stand as kernels without times, unless the trace has timed ones.
  void finish(uint64_t timed_kernels);

 private:
  struct CountedKernel {
    StringId name;
    uint32_t device = 0;
    std::vector<std::pair<StringId, double>> values;
  };

  TraceBuilder& trace_;
  std::vector<CountedKernel> ranges_;
};

}  // namespace gputap::formats
