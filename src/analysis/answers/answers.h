// What the report says about causes: where the time went, which code it belongs to, and what to fix.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/answers/ledger.h"
#include "analysis/durations.h"

namespace gputap::analysis {

// Any of it can be empty.
struct Site {
  // Outermost first.
  std::vector<Place> stack;
  // The innermost of those that are the user's own.
  Place place;
  // Outermost first, with " > " between them.
  std::string ranges;
  std::string operation;
};

struct Who {
  uint32_t pid = 0;
  Maybe32 rank;
};

// Each nanosecond of the devices' spans is in one part.
struct Breakdown {
  uint64_t operator[](Part part) const { return ns[static_cast<size_t>(part)]; }
  uint64_t total() const;

  std::array<uint64_t, kPartCount> ns{};
};

struct Finding {
  enum class Kind : uint8_t {
    kHang,
    kStraggler,
    kSynchronization,
    kHostBusy,
    kSmallKernels,
    kPageableCopies,
    kExposedCopies,
    kExposedCommunication,
    kAllocation,
    kCodeLoading,
    kStreamWait,
  };

  Kind kind{};
  // In the steady steps where the findings are of those, else in the whole trace. A hang has none.
  uint64_t cost_ns = 0;
  double share = 0;
  // The call, kernel or copy at the dearest site.
  std::string name;
  // The dearest first.
  std::vector<std::pair<Site, uint64_t>> sites;
};

// GPU time by the user's line.
struct LineCost {
  Site site;
  uint64_t count = 0;
  uint64_t gpu_ns = 0;
  uint64_t idle_ns = 0;
};

struct GpuTime {
  uint64_t count = 0;
  uint64_t ns = 0;
};

struct GpuTimes {
  // Absent for one of many numbered names, which are booked together.
  std::optional<GpuTime> find(std::string_view name) const;

  std::map<std::string, GpuTime, std::less<>> by_name;
};

struct SlowStep {
  struct Difference {
    Part part{};
    std::string name;
    Place place;
    uint64_t extra_ns = 0;
  };

  Who who;
  // From 1.
  uint64_t number = 0;
  uint64_t duration_ns = 0;
  // From the mean steady step, the greatest first.
  std::vector<Difference> differences;
};

struct Steps {
  // Some of the time in `breakdown`, as its share of the mean step. Processes and devices need not pair off.
  uint64_t for_each_step(uint64_t ns) const;

  bool is_from_ranges = false;
  // Of the range, or of the kernel that begins the pattern.
  std::string name;
  // These three are of the process with the most steps. The lists end after kMaxListedSteps.
  uint64_t count = 0;
  uint64_t warm_up = 0;
  std::vector<uint64_t> durations_ns;
  // The rest is of all processes' steady steps.
  Durations steady;
  double deviation_ns = 0;
  uint64_t kernels = 0;
  uint64_t kernel_ns = 0;
  Breakdown breakdown;
  // The slowest first.
  std::vector<SlowStep> slow;
  // Evenly spread, where there are too many to keep.
  std::vector<StepRecord> sample;
};

struct MemoryPeak {
  Who who;
  // As the process numbers it.
  Maybe32 device;
  uint64_t bytes = 0;
  // The greatest first.
  std::vector<std::pair<Site, uint64_t>> holders;
};

struct Straggler {
  struct Wait {
    Who who;
    uint64_t waited_ns = 0;
    // How often it came last.
    uint64_t last = 0;
  };

  Who who;
  // "kernels", "ranges" or "samples": what showed the waiting. Samples give no counts.
  std::string_view evidence;
  uint64_t collectives = 0;
  // For it, on average over the others.
  uint64_t waited_ns = 0;
  std::vector<Wait> ranks;
};

// Where a process stood when its trace ended.
struct LastState {
  struct Activity {
    std::string name;
    Site site;
  };

  Who who;
  std::optional<Activity> last_finished;
  std::optional<Activity> first_unfinished;
  // Where its Python was last seen outside a finished call.
  std::optional<Site> host;
  uint64_t collectives = 0;
  bool waits_in_collective = false;
  bool is_out_of_step = false;
  // It has the oldest unfinished launch at a stall, and no rank is out of step.
  bool is_stuck = false;
};

struct Answers {
  // The dearest first.
  std::vector<Finding> findings;
  bool are_findings_of_steps = false;
  Breakdown breakdown;
  std::optional<Steps> steps;
  std::vector<LineCost> lines;
  // An operator has what it launched itself, and a range also what those inside it did.
  GpuTimes operators;
  GpuTimes ranges;
  // The highest first.
  std::vector<MemoryPeak> peaks;
  std::optional<Straggler> straggler;
  // By rank. Empty for a job that ended well.
  std::vector<LastState> last_states;
  Ledger ledger;
};

}  // namespace gputap::analysis
