// How a running job has been doing of late, from the end of the trace that it is writing on this host.
#pragma once

#include <optional>
#include <vector>

#include "analysis/process_ref.h"
#include "analysis/step_times.h"
#include "base/system.h"

namespace gputap::analysis {

// Of one process that has used a device.
struct Pace {
  ProcessRef who;
  // The whole ones, oldest first.
  std::vector<StepTime> steps;
  // 0 without steps.
  uint64_t median_step_ns = 0;
  // Shares of its devices' time: in which any of its work ran, and in which only its collectives did.
  double busy_share = 0;
  double communication_share = 0;
  // The most that its framework's tensors took on one device.
  Maybe64 tensor_bytes;
};

// For one trace. It reads only as far back as a few steps reach, so its cost does not grow with the job's
// age.
class PaceReader {
 public:
  std::vector<Pace> read(const store::TraceFile& file);

 private:
  uint64_t span_ns_ = 4 * kSecond;
};

}  // namespace gputap::analysis
