// The work that one thread gives again and again, in its order. Between two launches a framework pushes
// gputap's code and tables out of the cache, so a launch that is the expected one is recorded from one entry
// here, with no look-up.
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/mix.h"
#include "inject/backends/cuda/light/stream.h"
#include "inject/frameworks/origin.h"

namespace gputap::cuda::light {

// A cue is a hash of all that a piece's records depend on, but for the piece before it. 0 is none.
class Routine {
 public:
  struct alignas(64) Entry {
    // The latest to be seen following it.
    Entry* next = nullptr;
    uint64_t next_cue = 0;

    // These two may be gone, unless the cue is its own.
    Stream* stream = nullptr;
    Stream::Kind* kind = nullptr;
    // Null for what is no kernel.
    const char* kernel = nullptr;
    inject::WorkOrigin origin;
    Start start{};

    inject::LearnedPlace place;
  };

  // Null where that has never come after the latest piece.
  Entry* expected(uint64_t cue) const {
    if (latest_ == nullptr || cue == 0) [[unlikely]] {
      return nullptr;
    }
    if (latest_->next_cue == cue) [[likely]] {
      return latest_->next;
    }
    return branch(cue);
  }

  // That expected piece is under way.
  void advance(Entry& entry) {
    latest_ = &entry;
    ++skipped_;
    __builtin_prefetch(latest_->next);
  }
  // Once that has arrived in the cache.
  void prefetch_kind() const {
    if (latest_->next != nullptr) __builtin_prefetch(latest_->next->kind, 1);
  }

  // Ahead of any other piece.
  void catch_up() {
    if (skipped_ != 0) inject::skip_to(latest_->place, std::exchange(skipped_, 0));
  }
  // After it, one of these.
  void lose_track() { latest_ = nullptr; }
  void note(uint64_t cue, const Entry& seen) {
    if (entries_.size() + branches_.size() >= kMaxEntries) *this = {};
    Entry& entry = entries_[mix(0, std::bit_cast<uintptr_t>(seen.stream), std::bit_cast<uintptr_t>(seen.kind),
                                std::bit_cast<uintptr_t>(seen.place.latest),
                                uint64_t{seen.origin.frame} << 8 | static_cast<uint8_t>(seen.start))];
    const auto onward = std::pair(entry.next, entry.next_cue);
    entry = seen;
    std::tie(entry.next, entry.next_cue) = onward;
    if (latest_ != nullptr) {
      if (latest_->next != &entry && latest_->next_cue != 0)
        branches_[key_of_branch(latest_->next_cue)] = latest_->next;
      std::tie(latest_->next, latest_->next_cue) = std::pair(&entry, seen.kind != nullptr ? cue : 0);
    }
    latest_ = &entry;
  }

 private:
  // A large model's step has 20,000.
  static constexpr size_t kMaxEntries = size_t{1} << 16;

  uint64_t key_of_branch(uint64_t cue) const { return mix(0, std::bit_cast<uintptr_t>(latest_), cue); }
  [[gnu::noinline]] Entry* branch(uint64_t cue) const {
    const auto found = branches_.find(key_of_branch(cue));
    return found != branches_.end() ? found->second : nullptr;
  }

  Entry* latest_ = nullptr;
  uint64_t skipped_ = 0;
  std::unordered_map<uint64_t, Entry> entries_;
  // What else has followed an entry, as at the end of a loop.
  std::unordered_map<uint64_t, Entry*> branches_;
};

}  // namespace gputap::cuda::light
