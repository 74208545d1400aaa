// Who kept the other ranks waiting.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/ranks.h"

namespace gputap::analysis {

struct Straggler {
  struct Wait {
    ProcessRef who;
    uint64_t waited_ns = 0;
    // How often it came last.
    uint64_t last = 0;
  };

  ProcessRef who;
  // "kernels", "ranges" or "samples": what showed the waiting. Samples give no counts.
  std::string_view shown_by;
  // Recorded, where the trace says which ranks each collective had.
  model::Evidence evidence{};
  uint64_t collectives = 0;
  // For it, on average over the others of each collective, and that as a share of a rank's time.
  uint64_t waited_ns = 0;
  double share = 0;
  std::vector<Wait> ranks;
};

// `span_ns` is the time of one rank that the findings are of.
std::optional<Straggler> find_straggler(const model::Model& model, std::span<const Rank> ranks,
                                        double span_ns, const model::CollectiveLog& kernels,
                                        const model::CollectiveLog& ranges);

}  // namespace gputap::analysis
