#include "counters/plans.h"

#include <algorithm>

namespace gputap::counters {

Plans::Plans(const std::set<std::string>& architectures, std::span<const std::string> names,
             const Sources& sources, Shares shares)
    : shares_(std::move(shares)) {
  std::map<std::string, std::set<std::string>> lacking;
  for (const std::string& architecture : architectures) {
    Plan plan(Catalogue(architecture, sources), names);
    const char* hint = sources.is_for_sampling && is_nvidia(architecture)
                           ? ". NVIDIA can sample only some of its counters; --counters has them all"
                           : "";
    for (const Plan::Gap& gap : plan.gaps()) {
      if (!gap.is_optional && lacking[gap.name].insert(architecture).second &&
          lacking[gap.name] == architectures)
        throw UsageError(gap.reason + hint);
      warnings_.push_back(gap.name + " is absent: " + gap.reason);
    }
    if (!plan.metrics().empty() && plan.runs()[0].empty() && sources.is_for_sampling)
      throw UsageError(plan.metrics()[0].name + " needs no counter of " + architecture +
                       ", so there is nothing to sample");
    if (!plan.metrics().empty()) plans_.emplace(architecture, std::move(plan));
  }
  if (plans_.empty() && !architectures.empty()) {
    throw UsageError(warnings_.empty()
                         ? "no counter is named"
                         : warnings_[0] + "; set ROCM_PATH or give -m FILE for more definitions");
  }
  if (sources.is_for_sampling && runs() * replays() > 1) {
    throw UsageError("these counters need " + std::to_string(runs() * replays()) +
                     " passes, and sampling has only one; ask for fewer");
  }
}

const Plan* Plans::find(std::string_view architecture) const {
  const auto found = plans_.find(architecture);
  return found != plans_.end() ? &found->second : nullptr;
}

size_t Plans::runs() const {
  size_t most = 1;
  for (const auto& [architecture, plan] : plans_) most = std::max(most, plan.runs().size());
  return most;
}

size_t Plans::replays() const {
  size_t most = 1;
  for (const auto& [architecture, plan] : plans_) most = std::max(most, plan.replays());
  return most;
}

Request Plans::request(size_t run, const Choice& choice, uint64_t sample_interval_ns) const {
  Request request{choice, sample_interval_ns};
  for (const auto& [architecture, plan] : plans_) {
    if (run < plan.runs().size()) request.by_architecture[architecture] = plan.runs()[run];
  }
  return request;
}

}  // namespace gputap::counters
