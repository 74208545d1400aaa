#include "inject/frameworks/learned_work.h"

#include <algorithm>

#include "base/mix.h"

namespace gputap::inject::torch {
namespace {

// A large model's step has 20,000. Beyond this, all is learned again.
constexpr size_t kMaxLessons = size_t{1} << 18;
constexpr uint8_t kWaryTimes = 64;
constexpr uint16_t kMostSightingsNeeded = 3 << 12;

}  // namespace

LearnedWork::Lesson& LearnedWork::find(uint32_t frame, Work work, bool begins_call) {
  if (lessons_.size() >= kMaxLessons) *this = {};
  const WorkOrigin before = latest_ != nullptr ? latest_->origin : WorkOrigin();
  if (latest_ == nullptr || latest_->is_kernel) latest_kernels_signature_ = before.signature;
  const uint64_t key = mix(work.key, uint64_t{before.frame} << 32 | before.signature,
                           uint64_t{frame} << 32 | latest_kernels_signature_);
  if (begins_call) before_call_ = latest_;
  const auto look_up = [&] {
    const Lesson fresh{
        .key = key, .is_kernel = work.is_kernel, .latest_kernels_signature = latest_kernels_signature_};
    return &lessons_.try_emplace(key, fresh).first->second;
  };
  if (latest_ == nullptr) return *look_up();
  if (begins_call && latest_->wary != 0) --latest_->wary;
  if (latest_->next == nullptr || latest_->next->key != key) latest_->next = look_up();
  return *latest_->next;
}

void LearnedWork::renew_wariness() {
  if (before_call_ != nullptr) before_call_->wary = kWaryTimes;
}

void LearnedWork::follow(Lesson& trusted) {
  latest_ = &trusted;
  // is_wary() reads the next one at once, and the one after that then has a whole operator's time to arrive.
  if (trusted.next != nullptr) __builtin_prefetch(trusted.next->next);
}

void LearnedWork::learn(Lesson& lesson, WorkOrigin seen, uint32_t learned_signature, bool counts) {
  if (lesson.sightings != 0 && lesson.origin != seen) {
    lesson.needed = std::min<uint16_t>(lesson.needed * 4, kMostSightingsNeeded);
    lesson.sightings = 0;
    renew_wariness();
  }
  lesson.origin = seen;
  lesson.learned_signature = learned_signature;
  if (!lesson.is_trusted()) {
    if (counts) ++lesson.sightings;
    if (before_call_ != nullptr && before_call_->wary != 0) renew_wariness();
  }
  latest_ = &lesson;
}

void LearnedWork::return_to(const LearnedPlace& place) {
  if (place.table != table_) return;
  latest_ = static_cast<Lesson*>(place.latest);
  before_call_ = static_cast<Lesson*>(place.before_call);
  latest_kernels_signature_ = latest_->latest_kernels_signature;
}

void LearnedWork::miss() {
  renew_wariness();
  latest_ = nullptr;
}

}  // namespace gputap::inject::torch
