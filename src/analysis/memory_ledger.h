// Who holds how much of one device's memory: now, at the peak, and from step to step.
#pragma once

#include <map>
#include <tuple>

#include "analysis/memory_peaks.h"

namespace gputap::analysis {

// Either of a framework's tensors or of the driver's allocations, never of both.
class MemoryLedger {
 public:
  struct Line;

  // What one line holds for one module and phase.
  struct Holding {
    uint64_t bytes = 0;
    // What it held at the peak, kept at its first change after that, so that a new peak copies nothing.
    uint64_t bytes_at_peak = 0;
    uint64_t peak_number = 0;
    // Null for what has no known holder.
    Line* line = nullptr;
  };

  struct Line {
    model::Context context;
    uint64_t bytes = 0;
    // At the ends of steps.
    uint64_t bytes_at_step = 0;
    int64_t growth = 0;
    uint64_t risen_bytes = 0;
    uint64_t rises = 0;
    uint64_t falls = 0;
    uint64_t last_rise = 0;
  };

  MemoryLedger(const model::Model& model, uint32_t process, Maybe32 device, bool is_allocators);

  // Call it with the time of each event, before the event.
  void pass_steps(uint64_t time);

  Holding& holding_of(const model::Context& context);
  Holding& unknown() { return unknown_; }
  // Negative amounts wrap round.
  void change(Holding& holding, uint64_t by);
  // Of a block that nobody was seen to allocate.
  void free_unseen(uint64_t bytes);
  // What the allocations do not explain was there before them. False where they explain too much.
  bool set_total(uint64_t bytes);
  void set_reserved(uint64_t bytes, bool counts_to_peak);
  // After events that were not seen, nobody is known to hold anything.
  void forget_holders();
  // `more` was held beside what is held now.
  void note_peak(uint64_t time, model::Phase phase, uint64_t more = 0);

  uint64_t bytes() const { return bytes_; }
  bool has_peak() const { return peak_number_ != 0; }
  HeldMemory held_now() const;
  MemoryPeak peak() const;

 private:
  uint64_t held_at_peak(const Holding& holding) const {
    return holding.peak_number == peak_number_ ? holding.bytes_at_peak : holding.bytes;
  }
  void end_step();
  HeldMemory held(bool is_at_peak) const;
  std::vector<MemoryGrowth> growth() const;

  const model::Model& model_;
  uint32_t process_;
  Maybe32 device_;
  bool is_allocators_;
  bool lacks_small_tensors_;
  bool has_total_ = false;
  uint64_t bytes_ = 0;
  Maybe64 reserved_bytes_;

  uint64_t peak_bytes_ = 0;
  uint64_t peak_number_ = 0;
  uint64_t peak_time_ = 0;
  model::Phase peak_phase_{};
  Maybe64 most_reserved_bytes_;

  size_t next_step_ = 0;
  // Since the holders were last forgotten, and of all those that growth is measured in.
  uint64_t followed_steps_ = 0;
  uint64_t measured_steps_ = 0;

  Holding unknown_;
  // By place or stack, or without one by operator.
  std::map<std::pair<uint32_t, model::NameId>, Line> lines_;
  std::map<std::tuple<uint32_t, model::NameId, model::ModuleId, model::Phase>, Holding> holdings_;
};

}  // namespace gputap::analysis
