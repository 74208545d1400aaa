#include "report/report.h"

#include "cli/commands.h"
#include "cli/progress_line.h"
#include "cli/traces.h"
#include "export/staging.h"
#include "report/text.h"

namespace gputap::cli {
namespace {

analysis::Summary summarise(Traces& traces, const analysis::Selection& selection) {
  ProgressLine progress("reading");
  return analysis::summarise(traces.files, selection, [&](double done) { progress.update(done); });
}

analysis::Overview survey(Traces& traces, const analysis::Selection& selection,
                          const analysis::Summary& summary) {
  ProgressLine progress("drawing");
  return analysis::survey(traces.files, selection, summary, [&](double done) { progress.update(done); });
}

}  // namespace

int run_report(const ReportArguments& arguments) {
  Traces traces = open_traces(arguments.traces.operands, arguments.traces.run);
  analysis::Summary summary = summarise(traces, arguments.traces.selection);
  // The page goes to people who never see standard error.
  if (arguments.html && !traces.mixture.empty()) summary.notices.push_back(traces.mixture);
  if (!arguments.html) {
    print(arguments.is_json ? report_json(summary) : report_page(summary, page_width(), arguments.top));
    return 0;
  }
  const std::string page = report_html(summary, survey(traces, arguments.traces.selection, summary));
  formats::Staging staging({*arguments.html, false, traces.paths, traces.folders}, false);
  staging.open() << page;
  staging.commit();
  if (*arguments.html != "-") tell("wrote " + *arguments.html);
  return 0;
}

}  // namespace gputap::cli
