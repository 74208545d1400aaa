// The order in which each rank usually makes its collectives, which tells who departed from it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "analysis/ranks/entries.h"

namespace gputap::analysis {

class Habits {
 public:
  // It follows those processes closely, and the rest only as a whole.
  Habits(const model::Model& model, const std::set<uint32_t>& processes);

  // How often the job made such a call, with its size.
  uint64_t uses_of(const Entry& entry) const;

  struct Skip {
    // The peer's call, which it left out.
    Collective omitted;
    // How often the job went on as it did instead.
    uint64_t uses = 0;
  };
  // Where `process` went from one collective to the next without one that `peer` makes between them in
  // `group`.
  std::optional<Skip> skip_of(uint32_t process, uint32_t peer, model::GroupId group) const;

 private:
  // Its line and kind, or without a line its size.
  using Call = std::tuple<model::PlaceId, CollectiveKind, uint64_t>;
  using Succession = std::pair<Call, Call>;

  struct Seen {
    uint64_t count = 0;
    // The latest of the second.
    Entry entry;
  };

  Call call_of(const Entry& entry, bool with_size) const;

  const model::Model& model_;
  std::map<Call, uint64_t> sized_calls_;
  std::map<Succession, uint64_t> in_job_;
  std::map<uint32_t, std::map<Succession, Seen>> by_process_;
};

}  // namespace gputap::analysis
