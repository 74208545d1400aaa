// Numbers the process's stacks. Each frame is written once, with its parent, so a whole stack is one number.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/mix.h"
#include "inject/stacks/python.h"

namespace gputap::inject {

// One thread's stack, as it was walked.
struct RawStack {
  // Innermost first.
  std::span<const RawFrame> frames;
  // The frame that they hang from, or 0.
  uint32_t root = 0;
  // Null where all are native.
  const python::Interpreter* interpreter = nullptr;
  python::Owner owner = python::Owner::kThisThread;
};

// Any thread. It is a cache: after wire::kMaxFrames frames it begins again, and those still in use are
// written anew under other numbers.
class FrameTree {
 public:
  // Rises when the numbers that threads hold should no longer be used.
  static uint32_t epoch() { return current_epoch.load(std::memory_order_relaxed); }

  // Of the stack's frame at `index`. Gives `parent` itself for one that has no place in any file, and nothing
  // for one that cannot be read or written.
  std::optional<uint32_t> child(uint32_t parent, const RawStack& stack, size_t index,
                                python::LongTables& tables);
  std::optional<uint32_t> number(uint32_t parent, const FrameText& text);

 private:
  struct Site {
    bool operator==(const Site&) const = default;

    uintptr_t code = 0;
    uint32_t offset = 0;
    uint32_t parent = 0;
    RawModule module;
  };
  struct SiteHash {
    size_t operator()(const Site& site) const {
      return mix(site.code + site.module.object, uint64_t{site.parent} << 32 | site.offset);
    }
  };
  struct Numbered {
    uint32_t stamp = 0;
    uint32_t id = 0;
  };

  static inline std::atomic<uint32_t> current_epoch{0};

  std::mutex mutex_;
  // Code that takes the address of freed code takes its entries too.
  std::unordered_map<Site, Numbered, SiteHash> by_site_;
  // By a hash of the parent and the text, so that a source that is compiled again and again adds no frames.
  std::unordered_map<uint64_t, uint32_t> by_text_;
  uint32_t last_id_ = 0;
};

// One thread's recent stacks. A new one shares most of the last, and only the rest is looked up.
class StackPath {
 public:
  // 0 where a frame failed, since the caller's line would be a wrong one.
  uint32_t number(const RawStack& stack);

 private:
  struct Recent {
    size_t hash = 0;
    uint32_t root = 0;
    uint32_t id = 0;
  };

  std::optional<uint32_t> look_up(const RawStack& stack);

  uint32_t epoch_ = FrameTree::epoch();
  uint32_t root_ = 0;
  std::vector<std::pair<RawFrame, uint32_t>> path_;
  // Between two launches the tree falls out of the cache. This costs one miss for a whole stack.
  std::vector<Recent> recent_ = std::vector<Recent>(1024);
  python::LongTables tables_;
};

}  // namespace gputap::inject
