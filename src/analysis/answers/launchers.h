// One process's calls whose work has not been seen yet, by correlation id.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "analysis/answers/ledger.h"
#include "schema/records.h"

namespace gputap::analysis {

struct Launcher {
  enum class State : uint8_t { kWaiting, kUsed, kReplayed };

  uint64_t key = 0;
  uint64_t end_ns = 0;
  // From 1. 0 is before the first.
  uint32_t step = 0;
  Context context;
  uint32_t name = 0;
  bool follows_stream_wait = false;
  State state{};
};

// Open addressing. Nothing is erased: when the table fills, it is built again without what has been used.
class Launchers {
 public:
  static uint64_t key_of(Backend backend, uint64_t correlation) {
    return correlation != 0 ? correlation << 2 | (static_cast<uint64_t>(backend) & 3) : 0;
  }

  // Of calls that share an id, the first is the program's own.
  void add(const Launcher& launcher) {
    if (launcher.key == 0) return;
    if (2 * count_ >= slots_.size()) rebuild();
    if (Launcher& slot = slot_of(launcher.key); slot.key == 0) {
      slot = launcher;
      ++count_;
    }
  }

  // Null where there is none. A graph's launch stays for its other nodes. Valid until the next `add`.
  const Launcher* take(uint64_t key) {
    Launcher* found = key != 0 && !slots_.empty() ? &slot_of(key) : nullptr;
    if (found == nullptr || found->key == 0) return nullptr;
    found->state =
        found == last_taken_ ? Launcher::State::kReplayed : std::max(found->state, Launcher::State::kUsed);
    return last_taken_ = found;
  }

 private:
  // Far more than a queue holds. Older ones failed, or were captured.
  static constexpr size_t kMaxWaiting = size_t{1} << 19;

  Launcher& slot_of(uint64_t key) {
    for (size_t slot = key * 0x9e3779b97f4a7c15 >> 32;; ++slot) {
      Launcher& entry = slots_[slot & (slots_.size() - 1)];
      if (entry.key == key || entry.key == 0) return entry;
    }
  }

  void rebuild() {
    std::vector<Launcher> kept;
    for (Launcher& each : slots_) {
      if (each.key == 0 || (each.state == Launcher::State::kUsed && &each != last_taken_)) continue;
      if (each.state == Launcher::State::kReplayed) each.state = Launcher::State::kUsed;
      kept.push_back(each);
    }
    if (kept.size() > kMaxWaiting) {
      std::ranges::nth_element(kept, kept.begin() + kMaxWaiting / 2, std::greater(), &Launcher::end_ns);
      kept.resize(kMaxWaiting / 2);
    }
    slots_.assign(std::max(slots_.size(), std::bit_ceil(3 * kept.size() + 64)), {});
    for (const Launcher& each : kept) slot_of(each.key) = each;
    count_ = kept.size();
    last_taken_ = nullptr;
  }

  std::vector<Launcher> slots_;
  size_t count_ = 0;
  Launcher* last_taken_ = nullptr;
};

}  // namespace gputap::analysis
