// Numbers the process's stacks. Each frame is written once, with its parent, so a whole stack is one number.
#pragma once

#include <array>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "agent/stacks/python.h"

namespace gputap::agent {

// Any thread.
class FrameTree {
 public:
  // Gives `parent` itself for a frame that cannot be described or written.
  uint32_t child(uint32_t parent, const RawFrame& frame, python::Owner owner);

 private:
  struct Key {
    bool operator==(const Key&) const = default;

    RawFrame frame;
    uint32_t parent = 0;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const {
      return key.frame.code + (uint64_t{key.parent} << 20 ^ key.frame.offset) * 0x9e3779b97f4a7c15;
    }
  };

  std::mutex mutex_;
  std::unordered_map<Key, uint32_t, KeyHash> known_;
  uint32_t last_id_ = 0;
  bool has_said_full_ = false;
};

// One thread's recent stacks. A new one shares most of the last, and only the rest is looked up.
class StackPath {
 public:
  // `frames` are innermost first, and hang from `root`.
  uint32_t number(uint32_t root, std::span<const RawFrame> frames, python::Owner owner);

 private:
  struct Recent {
    size_t hash = 0;
    uint32_t root = 0;
    uint32_t id = 0;
  };

  uint32_t look_up(uint32_t root, std::span<const RawFrame> frames, python::Owner owner);
  bool has_every_frame() const;

  uint32_t root_ = 0;
  std::vector<std::pair<RawFrame, uint32_t>> path_;
  // Between two launches the tree falls out of the cache. This costs one miss for a whole stack.
  std::array<Recent, 1024> recent_{};
};

}  // namespace gputap::agent
