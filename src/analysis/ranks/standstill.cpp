#include "analysis/ranks/standstill.h"

#include <algorithm>
#include <map>

#include "analysis/ranks/last_states.h"
#include "trace/scan.h"

namespace gputap::analysis {

model::StackId standstill_of(const model::Model& model, uint32_t process, uint64_t since_ns) {
  // A thread that stays in one place says so once a second.
  constexpr uint64_t kLongestHold = kSecond + kSecond / 4;
  const trace::Trace& trace = model.trace();
  const model::Stacks& stacks = model.stacks();
  const trace::ProcessInfo& info = trace.processes()[process];
  struct Stay {
    uint64_t ns = 0;
    model::StackId stack = 0;
  };
  std::map<model::StackId, Stay> by_site;
  std::map<uint32_t, HostSample> held;
  model::StackId first = 0;
  const auto hold_until = [&](uint32_t thread, uint64_t time) {
    const auto sample = held.extract(thread);
    const model::StackId stack = sample ? model.contexts().stack_of(sample.mapped()) : 0;
    if (stack == 0 || !stacks.is_users(stacks.line_of(stack))) return;
    const uint64_t begin = std::max(sample.mapped().time.value, since_ns);
    Stay& stay = by_site[stacks.site_of(stack)];
    stay = {stay.ns + std::max(std::min(time, sample.mapped().time.value + kLongestHold), begin) - begin,
            stack};
    if (first == 0 && stay.ns >= kLeastStall) first = stack;
  };
  const trace::Extent extent{{since_ns - std::min(since_ns, kLongestHold), UINT64_MAX}, {info.file}};
  trace::scan<HostSample>(trace, extent, [&](const HostSample& sample) {
    if (sample.process != process) return;
    hold_until(sample.thread, sample.time.value);
    held[sample.thread] = sample;
  });
  while (!held.empty()) hold_until(held.begin()->first, info.end ? info.end->end.value : trace.axis().end_ns);
  if (first != 0 || by_site.empty()) return first;
  const Stay& longest =
      std::ranges::max_element(by_site, {}, [](const auto& each) { return each.second.ns; })->second;
  return longest.ns != 0 ? longest.stack : 0;
}

}  // namespace gputap::analysis
