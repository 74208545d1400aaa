#include "counters/shares.h"

#include <algorithm>

#include "base/words.h"
#include "counters/expression.h"

namespace gputap::counters {

Shares::Shares(std::span<const std::string> names, const Rotation& rotation, std::span<const uint32_t> gpus)
    : interval_(rotation.interval) {
  size_t group = 0;
  for (const size_t size : rotation.group_sizes.empty() ? std::vector{names.size()} : rotation.group_sizes) {
    for (const std::string& name : names.first(size)) {
      constexpr std::string_view kDevice = ":device=";
      const size_t at = lower_case(name).find(kDevice.substr(0, kDevice.size() - 1));
      Share share{.group = group};
      if (at != std::string::npos) {
        if (equal_but_for_case(name.substr(at, kDevice.size()), kDevice))
          share.gpu = whole_number<uint32_t>(name.substr(at + kDevice.size()));
        if (!share.gpu || at == 0)
          throw UsageError("\"" + name.substr(0, 100) +
                           "\" is not NAME:device=N, with one GPU's number and no blank");
      }
      if (share.gpu && std::ranges::count(gpus, *share.gpu) == 0) {
        left_out_.push_back(name);
      } else {
        names_.push_back(name.substr(0, at));
        shares_.push_back(share);
      }
    }
    names = names.subspan(size);
    // An empty group gets no turn.
    group = shares_.empty() ? 0 : shares_.back().group + 1;
  }
}

Ranges Shares::gpus() const {
  Ranges gpus;
  for (const Share& share : shares_) {
    if (!share.gpu) return {};
    if (gpus.empty() || !holds(gpus, *share.gpu)) gpus.emplace_back(*share.gpu, *share.gpu);
  }
  return gpus;
}

bool Shares::has(const Metric& metric, uint32_t gpu, uint64_t turn) const {
  if (shares_.empty()) return true;
  const size_t group = turn / interval_ % (shares_.back().group + 1);
  return std::ranges::any_of(metric.asked_by, [&](size_t name) {
    return shares_[name].group == group && shares_[name].gpu.value_or(gpu) == gpu;
  });
}

}  // namespace gputap::counters
