#include "inject/api/sessions.h"

#include "inject/api/error.h"

namespace gputap::api {

void Session::offer(const gputap_record_t& record, bool matters) {
  for (auto filter = filters.begin(); filter != filters.end(); ++filter) {
    if (filter->buffer() == nullptr || !filter->takes(record, matters)) continue;
    const auto gave_it = [&](Filter& earlier) {
      return earlier.buffer() == filter->buffer() && earlier.takes(record, matters);
    };
    if (std::none_of(filters.begin(), filter, gave_it)) filter->buffer()->add(record);
  }
}

void Session::count_dropped(uint64_t records) {
  for (auto filter = filters.begin(); filter != filters.end(); ++filter) {
    const auto counted = [&](const Filter& earlier) { return earlier.buffer() == filter->buffer(); };
    if (filter->buffer() != nullptr && std::none_of(filters.begin(), filter, counted))
      filter->buffer()->count_dropped(records);
  }
}

const Filter* Session::counting_filter() const {
  const auto found = std::find_if(filters.begin(), filters.end(),
                                  [](const Filter& filter) { return filter.counters() != nullptr; });
  return found != filters.end() ? &*found : nullptr;
}

size_t Sessions::create() {
  // In turn, so that a slot rests as long as possible.
  for (size_t tries = 0; tries < kSlots; ++tries) {
    last_created_ = (last_created_ + 1) % kSlots;
    if (slots_[last_created_].owned != nullptr) continue;
    slots_[last_created_].owned = std::make_unique<Session>();
    return last_created_;
  }
  throw Error{GPUTAP_ERROR_OUT_OF_RESOURCES, "64 sessions exist already"};
}

void Sessions::start(size_t slot) {
  at(slot)->was_started = true;
  slots_[slot].visible.store(at(slot));
  started_ |= uint64_t{1} << slot;
}

void Sessions::stop(size_t slot) { started_ &= ~(uint64_t{1} << slot); }

void Sessions::hide(size_t slot) {
  stop(slot);
  slots_[slot].visible.store(nullptr);
}

void Sessions::wait_for_visitors(size_t slot) const {
  while (slots_[slot].visitors.load() != 0) sleep_ns(20 * kMicrosecond);
}

inject::Demand Sessions::demand() const {
  inject::Demand demand;
  for (uint64_t set = started(); set != 0; set &= set - 1) {
    for (const Filter& filter : at(static_cast<size_t>(std::countr_zero(set)))->filters)
      filter.add_demand(demand);
  }
  return demand;
}

}  // namespace gputap::api
