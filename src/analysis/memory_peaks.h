// The most device memory that each process held at once, who held it, and whether it ran out.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/failed_calls.h"
#include "analysis/findings.h"
#include "analysis/process_ref.h"
#include "model/model.h"

namespace gputap::analysis {

// What one process held on one device at one moment.
struct HeldMemory {
  ProcessRef who;
  // As the process numbers it.
  Maybe32 device;
  // They are a framework's tensors. Else they are the driver's allocations, in which tensors may lie.
  bool is_from_allocator = false;
  uint64_t bytes = 0;
  // Of those, what was allocated while nothing was recorded, or before the slice.
  uint64_t held_before_bytes = 0;
  // The light depth left out small tensors, which count there too.
  bool lacks_small_tensors = false;
  // What the allocator had taken from the driver. For a peak, the most that it ever had.
  Maybe64 reserved_bytes;
  // The ten greatest of the rest, the greatest first.
  std::vector<std::pair<model::Site, uint64_t>> holders;
  // The same by the innermost module. Its path has * for each number, so that equal layers add up.
  std::vector<std::pair<std::string, uint64_t>> modules;
  // By ModuleId, with all that is inside each.
  std::vector<uint64_t> module_bytes;
  // By the Phase that allocated it.
  std::array<uint64_t, model::kPhaseCount> phase_bytes{};
};

// A line that holds more and more at the ends of steps.
struct MemoryGrowth {
  model::Site site;
  uint64_t bytes = 0;
  uint64_t steps = 0;
};

struct MemoryPeak : HeldMemory {
  // When it was first reached.
  model::StepId step = 0;
  model::Phase phase{};
  // By how much the driver's peak lies above the allocator's reserve. 0 where that is not known.
  uint64_t outside_bytes = 0;
  // The greatest first.
  std::vector<MemoryGrowth> growth;
};

// A process's last request that failed.
struct OutOfMemory : HeldMemory {
  // It is unknown where the trace ends there, as an import does.
  enum class Outcome : uint8_t { kFatal, kUnknown, kSurvived };

  // The allocator's cache had room for it, though in no one piece.
  bool is_fragmented() const {
    return request_bytes && reserved_bytes && *reserved_bytes >= bytes + *request_bytes;
  }

  Outcome outcome{};
  Maybe64 request_bytes;
  model::Site site;
  // Empty where the allocator refused.
  std::string call;
  // With those before it.
  uint64_t count = 0;
  Maybe64 device_bytes;
  uint64_t time_ns = 0;
};

struct MemoryAnswers {
  // The highest first.
  std::vector<MemoryPeak> peaks;
  // By their outcome, and then the earliest first.
  std::vector<OutOfMemory> failures;
};

class MemoryLedger;

// Is shown a device's ledger after each event that may have changed it.
using LedgerVisitor = std::function<void(const Allocation&, const MemoryLedger&, bool is_tensor)>;

MemoryAnswers follow_memory(const model::Model& model, const FailedCalls& failed = {},
                            const LedgerVisitor& visit = {});

// Its site is that of the most bytes: the greatest holder's, or the request's.
Finding finding_of(const OutOfMemory& failure);

}  // namespace gputap::analysis
