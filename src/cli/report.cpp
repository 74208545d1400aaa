#include "cli/report.h"

#include "cli/commands.h"
#include "cli/progress_line.h"
#include "cli/text.h"
#include "cli/traces.h"

namespace gputap::cli {
namespace {

analysis::Summary summarise(const TraceArguments& arguments) {
  Traces traces = open_traces(arguments.operands);
  ProgressLine progress("reading");
  return analysis::summarise(traces.files, arguments.selection, [&](double done) { progress.update(done); });
}

}  // namespace

int run_report(const ReportArguments& arguments) {
  const analysis::Summary summary = summarise(arguments.traces);
  print(arguments.is_json ? report_json(summary) : report_page(summary, page_width(), arguments.top));
  return 0;
}

}  // namespace gputap::cli
