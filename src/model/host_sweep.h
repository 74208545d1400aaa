// Follows each process's threads through time, once, and leaves their history.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "model/contexts.h"
#include "model/host_history.h"
#include "trace/trace.h"

namespace gputap::model {

struct Hosts {
  // By process.
  std::vector<HostHistory> histories;
};

struct Stretches;

// `stretches` has one for each process.
Hosts sweep_hosts(const trace::Trace& trace, Contexts& contexts, trace::SpoolSpace& space,
                  std::vector<Stretches>& stretches, const trace::Progress& progress);

}  // namespace gputap::model
