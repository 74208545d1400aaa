// When a process's operators are observed: from work that is not known until all has been known for a while.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace gputap::inject::torch {

// Any thread. Threads that race lose a count, which moves the end of an observation by as much.
class ObservationPlan {
 public:
  void note_work(uint64_t pieces = 1) {
    const uint64_t work = get(work_) + pieces;
    set(work_, work);
    // Shapes can change under an equal grid.
    if (work % kWorkBetweenChecks < pieces) note_doubt(get(passes_) != 0, kFirstWork);
  }

  // Of work whose origin was observed.
  void note_phase(bool is_backward) {
    if (get(is_in_backward_) == is_backward) return;
    set(is_in_backward_, is_backward);
    if (!is_backward) set(passes_, get(passes_) + 1);
  }

  // A node is linked only to a forward operator that was observed, so a doubt about one takes the rest of
  // this pass, and all of the next.
  void note_doubt(bool is_backward, uint64_t work = kWorkAfterDoubt) {
    set(until_work_, std::max(get(until_work_), get(work_) + work));
    if (!is_backward) return;
    set(until_pass_, get(passes_) + 2);
    set(passes_end_by_, get(work_) + kMostWorkInPasses);
  }

  bool wants_observation() const {
    return get(work_) < get(until_work_) ||
           (get(passes_) < get(until_pass_) && get(work_) < get(passes_end_by_));
  }

  void note_start_of_observation() {
    set(is_in_backward_, false);
    set(first_whole_pass_, get(passes_) + 1);
  }
  // Whether the forward operators of the present pass were all observed.
  bool is_pass_whole() const { return get(passes_) >= get(first_whole_pass_); }

  bool has_had_work() const { return get(work_) != 0; }

 private:
  // Until the first backward pass, nothing tells that there will be one.
  static constexpr uint64_t kFirstWork = 4096;
  static constexpr uint64_t kWorkAfterDoubt = 4;
  static constexpr uint64_t kMostWorkInPasses = uint64_t{1} << 17;
  static constexpr uint64_t kWorkBetweenChecks = uint64_t{1} << 20;

  template <class T>
  static T get(const std::atomic<T>& value) {
    return value.load(std::memory_order_relaxed);
  }
  template <class T>
  static void set(std::atomic<T>& value, T to) {
    value.store(to, std::memory_order_relaxed);
  }

  std::atomic<uint64_t> work_{0};
  // Backward passes that were seen to end.
  std::atomic<uint64_t> passes_{0};
  std::atomic<uint64_t> first_whole_pass_{1};
  std::atomic<bool> is_in_backward_{false};
  std::atomic<uint64_t> until_work_{kFirstWork};
  std::atomic<uint64_t> until_pass_{0};
  std::atomic<uint64_t> passes_end_by_{0};
};

}  // namespace gputap::inject::torch
