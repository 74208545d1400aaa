#pragma once

#include <cstdint>
#include <vector>

#include "base/system.h"
#include "trace/interval.h"

namespace gputap::model {

// Python takes up to a tenth of this from one launch to the next.
inline constexpr uint64_t kLeastSilence = kMillisecond;

// One thread's ranges, operators or Python calls, each with a value, as a sweep passes them.
class Nesting {
 public:
  void push(trace::Interval time, uint32_t value) { open_.push_back({time, value}); }

  // 0 where none is open. `quiet_since` is when its process's last call ended.
  uint32_t innermost(uint64_t time, uint64_t quiet_since) {
    for (; !open_.empty() && open_.back().time.end <= time; open_.pop_back()) {
      if (open_.back().time.ns() >= kLeastSilence / 2) remember(open_.back(), quiet_since);
    }
    return open_.empty() ? 0 : open_.back().value;
  }

  // The innermost that lasts through half of a silence which ends now.
  uint32_t covering(trace::Interval silence) const {
    const Span* found = nullptr;
    const auto consider = [&](const Span& span) {
      const bool is_found = covers_half(span, silence);
      if (is_found && (found == nullptr || span.time.ns() < found->time.ns())) found = &span;
      return is_found;
    };
    for (const Span& span : ended_) consider(span);
    for (size_t at = open_.size(); at != 0 && !consider(open_[at - 1]);) --at;
    return found != nullptr ? found->value : 0;
  }

 private:
  struct Span {
    trace::Interval time;
    uint32_t value = 0;
  };

  static bool covers_half(const Span& span, trace::Interval silence) {
    return std::min(span.time.end, silence.end) >=
           std::max(span.time.begin, silence.begin) + silence.ns() / 2;
  }

  void remember(const Span& span, uint64_t quiet_since) {
    ended_.push_back(span);
    const trace::Interval silence{quiet_since, std::max(quiet_since + 2, span.time.end)};
    std::erase_if(ended_, [&](const Span& each) { return !covers_half(each, silence); });
  }

  std::vector<Span> open_;
  // Those that may yet cover half of the silence that is under way.
  std::vector<Span> ended_;
};

}  // namespace gputap::model
