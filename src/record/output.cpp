#include "record/output.h"

#include "base/system.h"
#include "store/secrets.h"

namespace gputap::record {

StringId Output::intern(std::string_view text) {
  const std::optional<std::string> masked = store::masked_text(text);
  if (masked) text = *masked;
  if (flight_ != nullptr) return flight_->intern(text);
  const StringId id = trace_.intern(text);
  if (is_watching_) texts_.try_emplace(id.id, text);
  return id;
}

void Output::start_watching(counters::Choice kept) {
  is_watching_ = true;
  kept_ = std::move(kept);
}

std::string_view Output::text(StringId text) const {
  if (flight_ != nullptr) return flight_->text(text);
  const auto found = texts_.find(text.id);
  return text && found != texts_.end() ? found->second : std::string_view();
}

Device Output::device_of(uint32_t process, Backend backend, uint32_t agent) const {
  const auto found = devices_.find({process, backend, agent});
  return found != devices_.end() ? found->second : Device{.agent = agent, .index = agent};
}

void Output::begin_later_run() {
  is_later_run_ = true;
  ranks_.clear();
  devices_.clear();
}

bool Output::watch(const Dispatch& dispatch) {
  if (is_later_run_ || kept_.is_everything()) return !is_later_run_;
  const uint32_t gpu = device_of(dispatch.process, dispatch.backend, dispatch.agent).index;
  return choosers_.try_emplace(dispatch.process, kept_)
             .first->second.takes(text(dispatch.name), gpu, dispatch.id) ||
         dispatch.timing == Timing::kSerialized;
}

void Output::add_loss(uint32_t process, LossCause cause, uint64_t events) {
  if (events != 0) add(Loss{.time{clock_ns()}, .process = process, .cause = cause, .count = events});
}

Totals Output::written_totals() const {
  Totals totals = totals_;
  const auto take = [](uint64_t& total, uint64_t lost) { total -= std::min(total, lost); };
  take(totals.kernels, trace_.lost_rows<Dispatch>());
  take(totals.transfers, trace_.lost_rows<Copy>() + trace_.lost_rows<Fill>());
  take(totals.calls, trace_.lost_rows<Call>());
  take(totals.ranges, trace_.lost_rows<Range>());
  totals.counted_kernels = std::min(totals.counted_kernels, totals.kernels);
  totals.lost += trace_.lost_events();
  return totals;
}

void Output::add_notice(uint32_t process, std::string_view text, NoticeKind kind) {
  constexpr size_t kMaxTold = 50;
  totals_.gaps += kind == NoticeKind::kGap ? 1 : 0;
  StringId stored = intern(text);
  if (!stored) stored = trace_.define(text);
  add_always(Notice{.time{clock_ns()}, .process = is_later_run_ ? 0 : process, .text = stored, .kind = kind});
  if (told_.size() < kMaxTold && told_.emplace(text).second) tell_(text);
}

}  // namespace gputap::record
