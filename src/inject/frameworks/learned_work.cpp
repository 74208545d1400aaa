#include "inject/frameworks/learned_work.h"

#include <algorithm>

#include "inject/core/mix.h"

namespace gputap::inject::torch {
namespace {

// A large model's step has 20,000. Beyond this, all is learned again.
constexpr size_t kMaxLessons = size_t{1} << 18;
constexpr uint8_t kWaryTimes = 64;
constexpr uint16_t kMostSightingsNeeded = 3 << 12;

}  // namespace

LearnedWork::Lesson& LearnedWork::find(uint32_t frame, uint64_t work) {
  const WorkOrigin before = latest_ != nullptr ? latest_->origin : WorkOrigin();
  const uint64_t key = mix(work, uint64_t{before.frame} << 32 | before.signature, frame);
  if (latest_ != nullptr && latest_->next != nullptr && latest_->next->key == key) return *latest_->next;
  if (lessons_.size() >= kMaxLessons) *this = {};
  return lessons_.try_emplace(key, Lesson{key}).first->second;
}

void LearnedWork::move_to(Lesson& lesson, bool is_doubtful) {
  if (latest_ != nullptr) {
    latest_->next = &lesson;
    if (is_doubtful) {
      latest_->wary = kWaryTimes;
    } else if (latest_->wary != 0) {
      --latest_->wary;
    }
  }
  latest_ = &lesson;
  // The work between two launches pushes it out of the nearest cache, but not out of the next.
  __builtin_prefetch(lesson.next);
}

void LearnedWork::follow(Lesson& trusted) { move_to(trusted, false); }

void LearnedWork::learn(Lesson& lesson, WorkOrigin seen, uint32_t learned_signature) {
  const bool differs = lesson.sightings != 0 && lesson.origin != seen;
  if (differs) {
    lesson.needed = std::min<uint16_t>(lesson.needed * 4, kMostSightingsNeeded);
    lesson.sightings = 0;
  }
  lesson.origin = seen;
  lesson.learned_signature = learned_signature;
  if (!lesson.is_trusted()) ++lesson.sightings;
  move_to(lesson, differs || (is_wary() && !lesson.is_trusted()));
}

void LearnedWork::miss(bool was_unobserved) {
  if (latest_ != nullptr && was_unobserved) latest_->wary = kWaryTimes;
  latest_ = nullptr;
}

}  // namespace gputap::inject::torch
