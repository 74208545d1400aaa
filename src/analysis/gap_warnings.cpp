#include "analysis/gap_warnings.h"

#include <algorithm>

#include "analysis/run_description.h"
#include "base/text/counts.h"

namespace gputap::analysis {

std::vector<std::string> gap_warnings(std::span<store::TraceFile> files) {
  const RunDescription run = describe_run(trace::MergedRun(files));
  std::vector<std::string> warnings;
  warnings.reserve(run.problems.size());
  for (const std::string& problem : run.problems) warnings.push_back("incomplete: " + problem);
  if (run.lost_events() != 0)
    warnings.push_back(counted(run.lost_events(), "event") + " lost; `gputap report` says why");
  if (std::ranges::all_of(run.traces, [](const TraceSummary& trace) { return trace.source.empty(); }))
    return warnings;
  for (const std::string& remark : run.remarks()) warnings.push_back(remark);
  return warnings;
}

}  // namespace gputap::analysis
