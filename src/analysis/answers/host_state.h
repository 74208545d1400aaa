// Follows one process's threads through time: what they are inside, and why they do not launch.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "analysis/answers/blame.h"
#include "analysis/answers/file_names.h"
#include "analysis/answers/launchers.h"
#include "analysis/answers/memory_peaks.h"
#include "analysis/windows.h"

namespace gputap::analysis {

struct HostEvent {
  // Where all else is equal, the likelier parent comes first.
  enum class Kind : uint8_t {
    kRange,
    kLooseRange,
    kPythonCall,
    kOperation,
    kCall,
    kSample,
    kAllocation,
    kFree
  };

  bool precedes(const HostEvent& other) const {
    return begin != other.begin ? begin < other.begin
           : end != other.end   ? end > other.end
                                : kind < other.kind;
  }

  uint64_t begin = 0;
  uint64_t end = 0;
  // A Launchers key.
  uint64_t key = 0;
  // Of an allocation or a free.
  uint64_t address = 0;
  uint64_t bytes = 0;
  FileNames::Name name;
  // An allocation has its agent here.
  uint32_t thread = 0;
  uint32_t stack = 0;
  Kind kind{};
};

// Nobody sampled most short silences. Those that end in the same call as a sampled one are taken to be like
// it.
class SilenceVotes {
 public:
  void add(uint32_t next_stack, uint32_t sampled_stack) { ++votes_[next_stack][sampled_stack]; }
  // `next_stack` itself where there is no vote.
  uint32_t likeliest(uint32_t next_stack) const;

 private:
  std::unordered_map<uint32_t, std::map<uint32_t, uint64_t>> votes_;
};

// The durations of one process's collectives, by name and in order.
class CollectiveTimes {
 public:
  void add(uint32_t name, uint64_t ns) {
    if (++count_ <= kMaxKept) by_name_[name].push_back(static_cast<float>(ns));
  }
  uint64_t count() const { return count_; }
  const std::map<uint32_t, std::vector<float>>& by_name() const { return by_name_; }

 private:
  static constexpr size_t kMaxKept = size_t{1} << 18;

  std::map<uint32_t, std::vector<float>> by_name_;
  uint64_t count_ = 0;
};

class HostState {
 public:
  struct Sighting {
    uint32_t stack = 0;
    uint64_t since_ns = 0;
    uint64_t last_ns = 0;
  };

  HostState(StackTree& stacks, SilenceVotes& votes) : stacks_(stacks), votes_(votes) {}

  // In order of time.
  void add(const HostEvent& event);

  // The step of what is launched now, from 1. Between two ranges it is the next, which may never begin.
  uint32_t step_at(uint64_t time) const { return steps_ + (steps_ != 0 && time >= step_end_ns_ ? 1 : 0); }
  uint32_t whole_steps() const { return steps_ - (step_end_ns_ == UINT64_MAX ? 1 : 0); }
  uint64_t first_step_ns() const { return first_step_ns_; }
  // Of the thread that called last and has been seen since. No stack where there is none.
  Sighting last_sighting() const;
  // As far as samples show it.
  uint64_t waited_in_collectives_ns() const;

  Windows windows;
  // Those of which a part lay in a pause.
  std::set<uint32_t> torn_steps;
  Launchers launchers;
  Blame blame;
  MemoryPeaks memory;
  CollectiveTimes collectives;
  bool is_in_open_collective = false;

 private:
  struct Open {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint32_t value = 0;
  };
  // One thread's ranges, operators or Python calls.
  class Nesting {
   public:
    void push(const HostEvent& event, uint32_t value);
    // 0 where none is open. Those that have ended by then are forgotten.
    uint32_t innermost(uint64_t time);
    // The innermost that lasts through half of a stretch since the thread's last call.
    uint32_t covering(uint64_t begin, uint64_t end) const;
    void note_call() { long_ones_.clear(); }

   private:
    std::vector<Open> open_;
    std::vector<Open> long_ones_;
  };
  struct Thread {
    Nesting ranges;
    Nesting operations;
    Nesting python_calls;
    uint64_t call_end_ns = 0;
    bool follows_stream_wait = false;
    bool lends_ranges = false;
    // All since its last call. Sampled stacks come with the time for which they held.
    Sighting sighting;
    std::map<uint32_t, uint64_t> sampled;
  };

  Thread& thread_of(uint32_t id);
  Context context_of(Thread& thread, uint64_t time);
  void add_range(Thread& thread, const HostEvent& range);
  void add_python_call(Thread& thread, const HostEvent& call);
  void add_call(Thread& thread, const HostEvent& call);
  static void add_sample(Thread& thread, const HostEvent& sample);
  void add_allocation(const HostEvent& allocation);
  void end_silence(Thread& thread, uint64_t time, uint32_t next_stack);
  uint32_t stack_in_silence(Thread& thread, uint64_t begin, uint64_t end);

  StackTree& stacks_;
  SilenceVotes& votes_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::pair<uint32_t, Thread*> latest_{0, nullptr};
  Thread* last_caller_ = nullptr;
  uint64_t call_end_ns_ = 0;
  // A thread without ranges works for the first of these that has one open.
  std::vector<Thread*> range_lenders_;
  // Kineto's call that waits for the backward pass.
  Open backward_;

  uint32_t steps_ = 0;
  uint64_t first_step_ns_ = 0;
  uint64_t step_end_ns_ = 0;
  // By sampled stack, and by the next call's where there was no sample.
  std::map<std::pair<bool, uint32_t>, uint64_t> silences_ns_;
};

}  // namespace gputap::analysis
