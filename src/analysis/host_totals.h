// Calls, operators, ranges and the other events whose order does not matter, added up.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/failed_calls.h"
#include "analysis/groups.h"
#include "analysis/process_ref.h"

namespace gputap::analysis {

// A launch or range that had not ended when its process or the trace did.
struct OpenItem {
  std::string name;
  ProcessRef who;
  uint32_t thread = 0;
  uint64_t begin_ns = 0;
};

struct MemoryUse {
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t allocated_bytes = 0;
};

struct CodeUse {
  uint64_t loads = 0;
  uint64_t unloads = 0;
  uint64_t loaded_bytes = 0;
};

struct HostTotals {
  std::vector<Group> calls;
  std::vector<Group> operators;
  std::vector<Group> ranges;
  std::vector<Group> marks;
  // Oldest first.
  std::vector<OpenItem> open_ranges;
  std::map<MemoryKind, MemoryUse> memory;
  Durations barriers;
  CodeUse code;
  FailedCalls failed_calls;
};

HostTotals host_totals(const model::Model& model);

}  // namespace gputap::analysis
