// Which collectives each rank has entered, whether or not they ran.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "model/model.h"

namespace gputap::analysis {

// One rank's call of a collective, a send or a receive.
struct Entry {
  using Channel = std::pair<model::GroupId, trace::Channel>;

  Channel channel;
  // Among its group's members.
  uint32_t index = 0;
  CollectiveKind kind{};
  Collective row;
  // Its call had not returned, and it has no kernel.
  bool is_blocked = false;
};

// Calls `visit` for those that have a number, in order of time for each process. One that was blocked for a
// while comes several times.
void for_each_entry(const model::Model& model, const std::function<void(const Entry&)>& visit);

struct Progress {
  // For each member that has any, its latest.
  std::map<uint32_t, Collective> latest;
  // The first to which members brought different functions, sizes or roots.
  std::optional<uint64_t> mismatch;
  uint64_t mismatch_ns = 0;
};

std::map<Entry::Channel, Progress> progress_of(const model::Model& model);

}  // namespace gputap::analysis
