// The sessions that exist, as recording threads see them. A set of sessions is a mask of their slots.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <memory>

#include "inject/api/filter.h"

namespace gputap::api {

// Its filters do not change once it has been started.
struct Session {
  // Adds the record to each buffer that one of the filters picks it for, once.
  void offer(const gputap_record_t& record, bool matters = true);
  void count_dropped(uint64_t records);
  // The one that has counters, or null.
  const Filter* counting_filter() const;

  std::deque<Filter> filters;
  bool was_started = false;
  // Work that was launched for an earlier session in the same slot is older than this.
  uint64_t created_ns = clock_ns();
};

// One thread at a time may change it, while any number call for_each.
class Sessions {
 public:
  static constexpr size_t kSlots = 64;

  uint64_t started() const { return started_.load(std::memory_order_acquire); }

  template <class Visitor>
  void for_each(uint64_t set, Visitor&& visit) noexcept {
    for (; set != 0; set &= set - 1) {
      Slot& slot = slots_[static_cast<size_t>(std::countr_zero(set))];
      ++slot.visitors;
      if (Session* session = slot.visible.load()) inject::guarded([&] { visit(*session); });
      --slot.visitors;
    }
  }

  // Throws where all slots are taken.
  size_t create();
  Session* at(size_t slot) const { return slots_[slot].owned.get(); }
  void start(size_t slot);
  void stop(size_t slot);
  inject::Demand demand() const;

  // Destroying takes three steps, so that the middle one can wait for callbacks with no lock held.
  void hide(size_t slot);
  void wait_for_visitors(size_t slot) const;
  void free(size_t slot) { slots_[slot].owned.reset(); }

 private:
  struct alignas(64) Slot {
    std::unique_ptr<Session> owned;
    std::atomic<Session*> visible{nullptr};
    std::atomic<uint32_t> visitors{0};
  };

  std::array<Slot, kSlots> slots_;
  std::atomic<uint64_t> started_{0};
  size_t last_created_ = 0;
};

}  // namespace gputap::api
