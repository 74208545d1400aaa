// Joins the tracks of ranks at their collectives.
#pragma once

#include <span>

#include "replay/graph.h"
#include "replay/host_line.h"

namespace gputap::replay {

// Of the tracks from `first_track` on, whose works begin at `first_work`. It puts them on one clock, and
// leaves each collective only the time from its last member's arrival.
void join_ranks(const model::Model& model, GraphData& graph, size_t first_track, size_t first_work,
                std::span<const HostCollective> host_collectives);

}  // namespace gputap::replay
