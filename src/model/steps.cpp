#include "model/steps.h"

#include "trace/scan.h"

namespace gputap::model {

std::vector<ProcessSteps> find_steps(const trace::Trace& trace, const RangeNames& /*names*/,
                                     std::string_view chosen_range) {
  std::vector<ProcessSteps> all(trace.processes().size());
  trace::scan<Range>(trace, {}, [&](const Range& range) {
    const std::string name = without_ids(trace.string(range.name));
    ProcessSteps& steps = all[range.process];
    const bool marks_step =
        chosen_range.empty() ? name == "step" || name == "ProfilerStep#" : name == chosen_range;
    if (!marks_step || !range.end || (!steps.spans.empty() && range.begin.value < steps.spans.back().end))
      return;
    steps.name = name;
    steps.spans.push_back({range.begin.value, end_of(range)});
  });
  return all;
}

}  // namespace gputap::model
