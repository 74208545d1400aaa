#include "export/kernel_renames.h"

#include <algorithm>

#include "trace/scan.h"

namespace gputap::formats {

KernelRenames::KernelRenames(const trace::Trace& trace) : calls_(trace) {
  // For each thread, the ends and names of its open ranges, within one that never ends.
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Change>> stacks;
  const auto close_until = [](uint64_t time, std::vector<Change>& stack, std::vector<Change>& changes) {
    for (; stack.size() > 1 && stack.back().first < time; stack.pop_back())
      changes.emplace_back(stack.back().first, stack[stack.size() - 2].second);
  };
  trace::scan<Range>(trace, {}, [&](const Range& range) {
    if (range.kind == RangeKind::kStartStop) return;
    std::vector<Change>& stack = stacks.try_emplace({range.process, range.thread}, 1).first->second;
    std::vector<Change>& changes = changes_[{range.process, range.thread}];
    close_until(range.begin.value + 1, stack, changes);
    // A mark names the rest of the range around it, as it does in rocprofv3.
    if (range.kind == RangeKind::kNested) stack.emplace_back(end_of(range), StringId());
    stack.back().second = range.name;
    changes.emplace_back(range.begin.value, range.name);
  });
  for (auto& [thread, stack] : stacks) close_until(UINT64_MAX, stack, changes_[thread]);
}

StringId KernelRenames::of(const Dispatch& kernel) const {
  const Call* call = calls_.find(trace::call_key(kernel));
  const auto thread = call != nullptr ? changes_.find({call->process, call->thread}) : changes_.end();
  if (thread == changes_.end()) return {};
  const auto after = std::ranges::upper_bound(thread->second, call->begin.value, {}, &Change::first);
  return after != thread->second.begin() ? after[-1].second : StringId();
}

}  // namespace gputap::formats
