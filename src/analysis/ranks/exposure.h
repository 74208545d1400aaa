// When each process did nothing but communicate.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "model/collective_log.h"

namespace gputap::analysis {

// One kernel or range that communicates.
struct Exposure {
  trace::Interval time;
  // Without what its device computed meanwhile, and what an earlier one covers.
  uint64_t exposed_ns = 0;
  // Since the one before, for which its launched work waited while other ranks had its device.
  uint64_t held_ns = 0;
  // Equal for those that do the same.
  uint64_t signature = 0;
  model::StepId step = 0;
};

// It logs each once it is known how much of it was hidden.
class Exposures {
 public:
  explicit Exposures(const model::Model& model);

  // In order of begin, for each process. Call `finish` after the last.
  void add(const model::Activity& activity);
  void add(const Range& range);
  void finish();

  const model::CollectiveLog& log() const { return log_; }
  const trace::Spool<Exposure>& of(uint32_t process) const { return processes_[process].exposures; }
  // With another rank, which takes turns with it there.
  bool shares_device(uint32_t process) const { return processes_[process].shares_device; }

 private:
  struct Open {
    model::Activity activity;
    uint64_t own_begin = 0;
    uint64_t hidden_ns = 0;
    uint64_t own_hidden_ns = 0;
    uint64_t held_ns = 0;
  };

  struct DeviceState {
    uint64_t computes_until = 0;
    uint64_t communicates_until = 0;
    uint64_t busy_until = 0;
    uint64_t held_ns = 0;
    std::deque<Open> open;
  };

  struct ProcessState {
    trace::Spool<Exposure> exposures;
    bool shares_device = false;
    uint64_t ranges_until = 0;
    std::map<trace::DeviceKey, DeviceState> devices;
  };

  void close(ProcessState& process, DeviceState& device, uint64_t until);

  const model::Model& model_;
  model::CollectiveLog log_;
  trace::KernelCollectives rows_;
  trace::SpoolSpace space_;
  std::vector<ProcessState> processes_;
};

}  // namespace gputap::analysis
