#include "record/flight_texts.h"

#include <algorithm>
#include <utility>

namespace gputap::record {
namespace {

constexpr size_t kTextOverhead = 100;
// A sweep is put off until this much has piled up for each step that the last one took, so sweeps stay
// linear.
constexpr size_t kBytesForEachStep = 8;

}  // namespace

StringId FlightTexts::intern(std::string_view text) {
  auto known = by_text_.find(text);
  if (known == by_text_.end()) {
    // Here, because one drain of a pool can bring half a million names.
    if (fresh_bytes_ > std::max(spare_bytes_ / 2, kBytesForEachStep * last_sweep_steps_)) sweep();
    if (free_.empty()) {
      free_.push_back({static_cast<uint32_t>(texts_.size())});
      texts_.emplace_back();
    }
    known = by_text_.emplace(text, free_.back()).first;
    free_.pop_back();
    texts_[known->second.id] = {&known->first};
    fresh_bytes_ += text.size() + kTextOverhead;
  }
  // Until the sweep after next, which covers records that are on their way.
  texts_[known->second.id].is_held = true;
  return known->second;
}

std::string_view FlightTexts::text(StringId text) const {
  return text.id < texts_.size() && texts_[text.id].text != nullptr ? *texts_[text.id].text
                                                                    : std::string_view();
}

void FlightTexts::renumber(const std::function<Numbers(Numbers)>& change) {
  for (Known& known : texts_) known.numbers = change(known.numbers);
}

void FlightTexts::sweep() {
  last_sweep_steps_ = texts_.size();
  holder_([&](StringId text) {
    texts_[text.id].is_held = true;
    ++last_sweep_steps_;
  });
  for (uint32_t id = 1; id < texts_.size(); ++id) {
    Known& known = texts_[id];
    if (std::exchange(known.is_held, false) || known.text == nullptr) continue;
    by_text_.erase(by_text_.find(*known.text));
    known = {};
    free_.push_back({id});
  }
  fresh_bytes_ = 0;
}

}  // namespace gputap::record
