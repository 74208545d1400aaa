// Which node of a tree each recorded frame became.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <tuple>
#include <vector>

#include "schema/records.h"

namespace gputap::model {

// A native frame without a line has only its module.
inline StringId file_of(const Frame& frame) { return frame.file ? frame.file : frame.module; }

class FrameNodes {
 public:
  FrameNodes() = default;
  // `label_of` gets the first frame of each line. `child` gives the node under a parent that has a label.
  FrameNodes(std::vector<const Frame*> frames, const std::function<uint32_t(const Frame&)>& label_of,
             const std::function<uint32_t(uint32_t parent, uint32_t label)>& child) {
    // A parent's id is the lower, so a damaged file cannot make a circle.
    std::ranges::stable_sort(frames, {}, [](const Frame* frame) { return key(frame->process, frame->id); });
    boost::unordered_flat_map<std::tuple<uint32_t, uint32_t, uint64_t>, uint32_t> labels;
    for (const Frame* frame : frames) {
      const auto [label, is_new] = labels.try_emplace(
          {file_of(*frame).id, frame->function.id, frame->line ? *frame->line : frame->address});
      if (is_new) label->second = label_of(*frame);
      const uint32_t node = child(of(frame->process, frame->parent), label->second);
      nodes_[key(frame->process, frame->id)] = node;
    }
  }

  // 0 where there is no such frame.
  uint32_t of(uint32_t process, uint32_t frame) const {
    if (frame == 0) return 0;
    const auto found = nodes_.find(key(process, frame));
    return found != nodes_.end() ? found->second : 0;
  }

 private:
  static uint64_t key(uint32_t process, uint32_t frame) { return uint64_t{process} << 32 | frame; }

  boost::unordered_flat_map<uint64_t, uint32_t> nodes_;
};

}  // namespace gputap::model
