// Turns one window's calls and work into nodes and edges.
#pragma once

#include <vector>

#include "replay/excerpt.h"
#include "replay/graph.h"
#include "replay/host_line.h"

namespace gputap::replay {

// Adds no track where the window has no work of its own.
void add_track(const model::Model& model, const Window& window, const Excerpt& excerpt, GraphData& graph,
               std::vector<HostCollective>& collectives);

}  // namespace gputap::replay
