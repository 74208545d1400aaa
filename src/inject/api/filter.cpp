#include "inject/api/filter.h"

#include <cstring>

#include "inject/api/error.h"

namespace gputap::api {
namespace {

constexpr uint32_t kWorkKinds =
    GPUTAP_KIND_DISPATCH | GPUTAP_KIND_COPY | GPUTAP_KIND_FILL | GPUTAP_KIND_BARRIER | kHardwareKinds;
constexpr uint32_t kKnownKinds = 2 * GPUTAP_KIND_THREAD_TRACE - 1;
constexpr uint32_t kMaxDevices = 4096;
constexpr size_t kMaxPatternBytes = 16384;

}  // namespace

Pattern::Pattern(const char* text, const char* complaint) {
  require(std::strlen(text) <= kMaxPatternBytes, "a pattern is longer than 16 KiB");
  require(regcomp(&regex_, text, REG_EXTENDED | REG_NOSUB) == 0, complaint);
}

bool Pattern::matches(const char* name) {
  if (name == nullptr) return false;
  const std::lock_guard lock(mutex_);
  const auto [answer, is_new] = answers_.try_emplace(name);
  if (is_new) answer->second = regexec(&regex_, name, 0, nullptr, 0) == 0;
  return answer->second;
}

Filter::Filter(const gputap_filter_t& given, const FilterExtras& extras, std::shared_ptr<Buffer> buffer)
    : given_(given), buffer_(std::move(buffer)) {
  require(given.kinds != 0, "the filter has no `kinds`");
  require((given.kinds & ~kKnownKinds) == 0 && (given.apis & ~inject::kAllApis) == 0,
          "`kinds` or `apis` holds one that this gputap does not have", GPUTAP_ERROR_UNSUPPORTED);
  require(buffer_ != nullptr || (given.call_callback != nullptr && given.kinds == GPUTAP_KIND_CALL),
          "the filter needs a buffer");
  require(given.call_callback == nullptr || (given.kinds & GPUTAP_KIND_CALL) != 0,
          "`call_callback` needs GPUTAP_KIND_CALL");
  require(given.device_count <= kMaxDevices, "`device_count` is above 4096");
  require(given.device_count == 0 || given.devices != nullptr, "`devices` is null");
  require(given.last_dispatch == 0 || given.first_dispatch <= given.last_dispatch,
          "`last_dispatch` is below `first_dispatch`");
  devices_.assign(given.devices, given.devices + given.device_count);
  if (given.functions != nullptr)
    functions_.emplace(given.functions, "`functions` is not a regular expression");
  if (given.kernels != nullptr) kernels_.emplace(given.kernels, "`kernels` is not a regular expression");
  if ((given.kinds & kHardwareKinds) != 0) counters_ = std::make_unique<CounterFilter>(given, extras);
  if (extras.request != nullptr) {
    counters::Choice choice = counters::request_from_text(extras.request).choice;
    // The back end counts those.
    choice.launches.clear();
    chooser_.emplace(std::move(choice));
  }
  require(given.counters == nullptr || counters_ != nullptr,
          "`counters` needs GPUTAP_KIND_COUNTER, GPUTAP_KIND_SAMPLE or GPUTAP_KIND_THREAD_TRACE");
  if (given.apis == 0) given_.apis = inject::kAllApis;
  if (given.last_dispatch == 0) given_.last_dispatch = UINT64_MAX;
}

bool Filter::takes_dispatch(const gputap_dispatch_t& dispatch) {
  if (chooser_) {
    const std::lock_guard lock(choosing_);
    return chooser_->takes(dispatch.symbol != nullptr ? dispatch.symbol : "", dispatch.header.device,
                           dispatch.id);
  }
  return dispatch.id >= given_.first_dispatch && dispatch.id <= given_.last_dispatch &&
         (!kernels_ || kernels_->matches(dispatch.name) || kernels_->matches(dispatch.symbol));
}

bool Filter::takes(const gputap_record_t& record, bool matters) {
  if ((given_.kinds & record.kind) == 0) return false;
  if (record.kind == GPUTAP_KIND_CALL) {
    const auto& call = reinterpret_cast<const gputap_call_t&>(record);
    return (given_.apis & call.api) != 0 && (functions_ ? functions_->matches(call.name) : matters);
  }
  const bool is_elsewhere = !devices_.empty() && record.agent != GPUTAP_ABSENT32 &&
                            std::find(devices_.begin(), devices_.end(), record.device) == devices_.end();
  return !is_elsewhere && (record.kind != GPUTAP_KIND_DISPATCH ||
                           takes_dispatch(reinterpret_cast<const gputap_dispatch_t&>(record)));
}

void Filter::call_back(uint32_t phase, const gputap_call_t& call, bool matters) {
  if (given_.call_callback != nullptr && takes(call.header, matters))
    call_user(given_.call_callback, phase, &call, given_.user);
}

void Filter::add_demand(inject::Demand& demand) const {
  if ((given_.kinds & GPUTAP_KIND_CALL) != 0)
    (functions_ ? demand.all_calls : demand.calls_that_matter) |= given_.apis;
  // The calls tell which sessions the rest belongs to.
  if ((given_.kinds & ~uint32_t{GPUTAP_KIND_CALL | GPUTAP_KIND_RANGE}) != 0)
    demand.calls_that_matter = inject::kAllApis;
  demand.device_work = demand.device_work || (given_.kinds & kWorkKinds) != 0;
}

}  // namespace gputap::api
