// Which forward operator made each node of the backward pass. A node has only that one's thread and sequence
// number.
#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/mix.h"

namespace gputap::inject::torch {

struct ForwardLink {
  uint32_t frame = 0;
  // Null where it is not known.
  const char* name = nullptr;
};

// Any thread.
class ForwardLinks {
 public:
  // It lasts as long as the process.
  const char* keep(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto known = names_.find(name);
    return (known != names_.end() ? known : names_.emplace(name).first)->c_str();
  }

  // Several operators share a number, and the last made the node.
  void add(uint64_t thread, uint64_t sequence, ForwardLink link) {
    const std::lock_guard lock(mutex_);
    if (slots_.empty()) slots_.resize(kSlots);
    slots_[slot_of(thread, sequence)] = {thread, sequence, link};
  }

  ForwardLink find(uint64_t thread, uint64_t sequence) {
    const std::lock_guard lock(mutex_);
    const Slot slot = slots_.empty() ? Slot() : slots_[slot_of(thread, sequence)];
    return slot.thread == thread && slot.sequence == sequence ? slot.link : ForwardLink();
  }

 private:
  // A large transformer's pass has about 10,000 nodes.
  static constexpr size_t kSlots = size_t{1} << 17;

  struct Slot {
    uint64_t thread = 0;
    uint64_t sequence = 0;
    ForwardLink link;
  };

  static size_t slot_of(uint64_t thread, uint64_t sequence) { return (mix(0, thread) + sequence) % kSlots; }

  std::mutex mutex_;
  std::vector<Slot> slots_;
  std::set<std::string, std::less<>> names_;
};

}  // namespace gputap::inject::torch
