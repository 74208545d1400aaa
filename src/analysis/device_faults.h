// The assertions and illegal accesses that ended a device's work, and whose they were.
#pragma once

#include <string>
#include <vector>

#include "analysis/failed_calls.h"
#include "analysis/findings.h"
#include "analysis/process_ref.h"
#include "model/model.h"

namespace gputap::analysis {

// A process's first.
struct DeviceFault {
  // The launches of one kernel from one line.
  struct Candidate {
    std::string name;
    model::Site site;
    uint64_t count = 0;
  };

  ProcessRef who;
  Backend backend{};
  FaultKind kind{};
  std::string message;
  Maybe64 address;
  uint64_t time_ns = 0;
  // In the order of their first launches.
  std::vector<Candidate> candidates;
  // Inferred where there are several, too.
  model::Evidence evidence{};
  // Where the program learned of it. Empty where no call is known.
  std::string call;
  model::Site call_site;
};

// The earliest first. It takes out of `unfinished` what is known to have ended before one of them.
std::vector<DeviceFault> find_faults(const model::Model& model, const FailedCalls& failed,
                                     std::vector<Launch>& unfinished);

// Its sites are the candidates'.
Finding finding_of(const DeviceFault& fault);

}  // namespace gputap::analysis
