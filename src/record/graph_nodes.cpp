#include "record/graph_nodes.h"

namespace gputap::record {
namespace {

// A server with a graph for each of 100 batch sizes has a tenth of this.
constexpr size_t kMaxNodes = size_t{1} << 21;
// Far more than a device's queues hold.
constexpr size_t kMaxChanges = size_t{1} << 18;
// Above any number that the agent gives a frame.
constexpr uint32_t kFirstRangeFrame = uint32_t{1} << 30;

}  // namespace

uint32_t GraphNodes::number(std::span<const Range> ranges, Output& out) {
  uint32_t parent = 0;
  for (const Range& range : ranges) {
    if (range_frames_.size() >= wire::kMaxFrames) break;
    const auto [entry, is_new] = range_frames_.try_emplace(
        {parent, range.name.id}, kFirstRangeFrame + static_cast<uint32_t>(range_frames_.size()));
    if (is_new) {
      out.add(Frame{.process = range.process,
                    .id = entry->second,
                    .parent = parent,
                    .function = range.name,
                    .kind = FrameKind::kRange});
    }
    parent = entry->second;
  }
  return parent;
}

void GraphNodes::add(const wire::GraphNode& node, std::span<const Range> ranges, Output& out) {
  if (static_cast<uint32_t>(node.node) == wire::GraphNode::kEveryPlace) {
    const uint64_t to = node.node - wire::GraphNode::kEveryPlace;
    const uint64_t from = node.original - wire::GraphNode::kEveryPlace;
    for (uint64_t place = 0; nodes_.contains(to + place) && nodes_.contains(from + place); ++place)
      set(to + place, nodes_[from + place].origin, node.correlation);
    return;
  }
  if (const auto original = nodes_.find(node.original); original != nodes_.end())
    return set(node.node, original->second.origin, node.correlation);
  // How a node starts belongs to the graph's edges, which new parameters leave alone.
  const auto known = nodes_.find(node.node);
  set(node.node,
      {node.frame, number(ranges, out), known != nodes_.end() ? known->second.origin.start : node.start,
       node.signature},
      node.correlation);
}

void GraphNodes::set(uint64_t id, Origin origin, uint64_t correlation) {
  const auto [entry, is_new] = nodes_.try_emplace(id, Node{origin});
  Node& node = entry->second;
  if (is_new) {
    by_age_.push_back(id);
    return forget_oldest();
  }
  if (node.origin == origin) return;
  if (correlation != 0 && before_changes_.try_emplace({id, correlation}, node.origin).second)
    changes_.emplace_back(id, correlation);
  node.origin = origin;
  node.since = correlation;
  if (changes_.size() <= kMaxChanges) return;
  before_changes_.erase(changes_.front());
  changes_.pop_front();
}

// A program that captures again for each update makes nodes without end, and only its oldest ever run.
void GraphNodes::forget_oldest() {
  while (by_age_.size() > kMaxNodes) {
    const uint64_t id = by_age_.front();
    by_age_.pop_front();
    std::exchange(nodes_[id].has_run, false) ? by_age_.push_back(id) : void(nodes_.erase(id));
  }
}

const GraphNodes::Origin* GraphNodes::find(uint64_t id, uint64_t correlation) {
  const auto node = nodes_.find(id);
  if (node == nodes_.end()) return nullptr;
  node->second.has_run = true;
  // The kernels in the body of a conditional node have no correlation.
  if (correlation >= node->second.since || correlation == 0) return &node->second.origin;
  const auto next = before_changes_.upper_bound({id, correlation});
  return next != before_changes_.end() && next->first.first == id ? &next->second : nullptr;
}

}  // namespace gputap::record
