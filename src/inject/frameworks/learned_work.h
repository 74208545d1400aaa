// What one thread's work has been seen to come from. Programs repeat themselves, so a piece of work is known
// by its stack, its kernel and grid, and the origin of the piece before it. That last tells the layers of a
// backward pass apart, and carries a shape on to the kernels whose grids do not show it.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "inject/frameworks/origin.h"

namespace gputap::inject::torch {

class LearnedWork {
 public:
  struct Lesson {
    bool is_trusted() const { return sightings >= needed; }

    uint64_t key = 0;
    bool is_kernel = false;
    WorkOrigin origin;
    // Of the same chain, marked as learned.
    uint32_t learned_signature = 0;
    // In a row, with this origin. Each other origin raises how many are needed.
    uint16_t sightings = 0;
    uint16_t needed = 3;
    // For so many more times, the call that follows it is to be observed.
    uint8_t wary = 0;
    Lesson* next = nullptr;
    // As the member of that name was when it was found.
    uint32_t latest_kernels_signature = 0;
  };

  // Of the next piece of work. Follow it with one of the three below.
  Lesson& find(uint32_t frame, Work work, bool begins_call);

  void follow(Lesson& trusted);
  void learn(Lesson& lesson, WorkOrigin seen, uint32_t learned_signature, bool counts);
  // Its origin was not seen, or only in part.
  void miss();

  LearnedPlace place() const { return {.latest = latest_, .before_call = before_call_, .table = table_}; }
  void return_to(const LearnedPlace& place);

  // Whether what is likely to come next is not known, or has lately been a surprise.
  bool is_wary() const {
    return latest_ != nullptr &&
           (latest_->wary != 0 || (latest_->next != nullptr && !latest_->next->is_trusted()));
  }

 private:
  void renew_wariness();

  // A new table is a change of all answers.
  uint64_t table_ = detail::begin_lesson_epoch();
  std::unordered_map<uint64_t, Lesson> lessons_;
  // Null after a miss.
  Lesson* latest_ = nullptr;
  // The last of the call before this one. An operator is seen only from its start.
  Lesson* before_call_ = nullptr;
  // The fills ahead of a product's first kernel and of its second have one origin, and this tells them apart.
  uint32_t latest_kernels_signature_ = 0;
};

}  // namespace gputap::inject::torch
