#include "cli/traces.h"

#include <algorithm>

#include "analysis/run_description.h"
#include "base/text/counts.h"
#include "base/text/output/terminal.h"
#include "cli/progress_line.h"

namespace gputap::cli {

Traces open_traces_to_sort(const std::vector<std::string>& operands, formats::RunChoice run) {
  ProgressLine line("importing");
  const auto interrupt = [&](std::string_view message) {
    line.erase();
    tell(message);
  };
  return formats::open_inputs(operands, run, interrupt, [&](double done) { line.update(done); });
}

Traces open_traces(const std::vector<std::string>& operands, formats::RunChoice run) {
  Traces traces = open_traces_to_sort(operands, run);
  if (!traces.mixture.empty()) tell(traces.mixture);
  return traces;
}

void warn_of_gaps(std::span<store::TraceFile> files) {
  const analysis::RunDescription summary = analysis::describe_run(trace::MergedRun(files));
  for (const std::string& problem : summary.problems) tell("incomplete: " + problem);
  if (summary.lost_events() != 0)
    tell(counted(summary.lost_events(), "event") + " lost; `gputap report` says why");
  const auto is_imported = [](const analysis::TraceSummary& trace) { return !trace.source.empty(); };
  if (std::ranges::none_of(summary.traces, is_imported)) return;
  for (const std::string& notice : summary.remarks()) tell(notice);
}

}  // namespace gputap::cli
