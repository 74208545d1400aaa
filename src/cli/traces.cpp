#include "cli/traces.h"

#include "analysis/gap_warnings.h"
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
  for (const std::string& warning : analysis::gap_warnings(files)) tell(warning);
}

}  // namespace gputap::cli
