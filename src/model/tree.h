#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

namespace gputap::model {

// Paths of labels, with equal beginnings shared. Node 0 is the empty path, and a parent's number is the
// lower.
class Tree {
 public:
  uint32_t child(uint32_t parent, uint32_t label) {
    const auto [entry, is_new] = children_.try_emplace(uint64_t{parent} << 32 | label, size());
    if (is_new) nodes_.push_back({parent, label});
    return entry->second;
  }

  uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }
  uint32_t parent(uint32_t node) const { return nodes_[node].parent; }
  uint32_t label(uint32_t node) const { return nodes_[node].label; }

  // Outermost first.
  std::vector<uint32_t> path(uint32_t node) const {
    std::vector<uint32_t> labels;
    for (; node != 0; node = parent(node)) labels.push_back(label(node));
    std::ranges::reverse(labels);
    return labels;
  }

 private:
  struct Node {
    uint32_t parent = 0;
    uint32_t label = 0;
  };

  std::vector<Node> nodes_ = std::vector<Node>(1);
  boost::unordered_flat_map<uint64_t, uint32_t> children_;
};

}  // namespace gputap::model
