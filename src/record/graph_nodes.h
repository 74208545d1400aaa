// Where each node of one process's CUDA graphs was captured, or last changed.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

#include "record/output.h"
#include "schema/wire.h"

namespace gputap::record {

class GraphNodes {
 public:
  // `ranges` are those that were open, outermost first.
  void add(const wire::GraphNode& node, std::span<const Range> ranges, Output& out);
  // Leaves a kernel of an unknown node as it is.
  template <class Kernel>
  void give_origin(Kernel& kernel) {
    const Origin* origin = find(kernel.graph_node, kernel.correlation);
    if (origin == nullptr) return;
    if (origin->frame != 0) kernel.frame = origin->frame;
    kernel.start = origin->start;
    kernel.signature = origin->signature;
    if constexpr (std::is_same_v<Kernel, Dispatch>) kernel.captured_ranges = origin->ranges;
  }
  void visit_texts(const TextVisitor& visit) const {
    for (const auto& [place, frame] : range_frames_) visit({place.second});
  }

 private:
  struct Origin {
    uint32_t frame = 0;
    uint32_t ranges = 0;
    Start start{};
    uint32_t signature = 0;

    bool operator==(const Origin&) const = default;
  };
  struct Node {
    Origin origin;
    // Since it was last about to be forgotten.
    bool has_run = false;
    // The correlation from which `origin` holds.
    uint64_t since = 0;
  };
  // A node, and the correlation at which it changed.
  using Change = std::pair<uint64_t, uint64_t>;

  uint32_t number(std::span<const Range> ranges, Output& out);
  void set(uint64_t id, Origin origin, uint64_t correlation);
  void forget_oldest();
  const Origin* find(uint64_t id, uint64_t correlation);

  std::unordered_map<uint64_t, Node> nodes_;
  std::deque<uint64_t> by_age_;
  // A graph can change while its earlier launches are still queued.
  std::map<Change, Origin> before_changes_;
  std::deque<Change> changes_;
  // By parent and name.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> range_frames_;
};

}  // namespace gputap::record
