#include "recorder/output.h"

#include "base/system.h"

namespace gputap::recorder {

void Output::add_loss(uint32_t process, LossCause cause, uint64_t events) {
  if (events != 0) add(Loss{.time{clock_ns()}, .process = process, .cause = cause, .count = events});
}

void Output::add_notice(uint32_t process, std::string_view text) {
  constexpr size_t kMaxTold = 50;
  ++totals_.notices;
  add(Notice{.time{clock_ns()}, .process = process, .text = intern(text)});
  if (told_.size() < kMaxTold && told_.emplace(text).second) tell_(text);
}

}  // namespace gputap::recorder
