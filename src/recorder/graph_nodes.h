// Where each node of one process's CUDA graphs was captured.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

#include "recorder/output.h"
#include "schema/wire.h"

namespace gputap::recorder {

class GraphNodes {
 public:
  // `ranges` are those that were open, outermost first.
  void add(const wire::GraphNode& node, std::span<const Range> ranges, Output& out);
  // Leaves a kernel of an unknown node as it is.
  template <class Kernel>
  void give_origin(Kernel& kernel) const {
    const auto origin = origins_.find(kernel.graph_node);
    if (origin == origins_.end()) return;
    if (origin->second.frame != 0) kernel.frame = origin->second.frame;
    if constexpr (std::is_same_v<Kernel, Dispatch>) kernel.captured_ranges = origin->second.ranges;
  }
  void visit_texts(const TextVisitor& visit) const {
    for (const auto& [place, frame] : range_frames_) visit({place.second});
  }

 private:
  struct Origin {
    uint32_t frame = 0;
    uint32_t ranges = 0;
  };

  uint32_t number(std::span<const Range> ranges, Output& out);

  std::unordered_map<uint64_t, Origin> origins_;
  std::deque<uint64_t> by_age_;
  // By parent and name.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> range_frames_;
};

}  // namespace gputap::recorder
