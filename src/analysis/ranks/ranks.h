// How far each process got on its devices.
#pragma once

#include <optional>
#include <vector>

#include "analysis/process_ref.h"
#include "analysis/ranks/exposure.h"

namespace gputap::analysis {

struct Rank {
  struct Work {
    model::NameId name = 0;
    model::Context context;
    trace::Interval time;
    bool communicates = false;
    // The trace says in which communicator.
    bool has_communicator = false;
  };

  uint32_t process = 0;
  ProcessRef who;
  std::optional<Work> last_finished;
  std::optional<Work> first_unfinished;
  // Those that it began, as its kernels and as its ranges show them.
  uint64_t collective_kernels = 0;
  uint64_t collective_ranges = 0;
  bool is_in_collective_range = false;
};

class Ranks {
 public:
  explicit Ranks(const model::Model& model);

  // In order of begin.
  void add(const model::Activity& activity);

  // Call it once, after all of those. Those that take part in the job, in order of rank.
  std::vector<Rank> finish(std::span<const Launch> unfinished);

  Exposures kernels;
  Exposures ranges;

 private:
  void add_collective_ranges();

  const model::Model& model_;
  bool may_communicate_ = false;
  // By process.
  std::vector<Rank> ranks_;
};

}  // namespace gputap::analysis
