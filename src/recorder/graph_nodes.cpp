#include "recorder/graph_nodes.h"

namespace gputap::recorder {
namespace {

// A server with a graph for each of 100 batch sizes has a tenth of this.
constexpr size_t kMaxNodes = size_t{1} << 21;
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
  const auto original = origins_.find(node.original);
  const Origin origin =
      original != origins_.end() ? original->second : Origin{node.frame, number(ranges, out)};
  if (origins_.insert_or_assign(node.node, origin).second) by_age_.push_back(node.node);
  if (by_age_.size() <= kMaxNodes) return;
  origins_.erase(by_age_.front());
  by_age_.pop_front();
}

}  // namespace gputap::recorder
