#include "report/report.h"

#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "cli/opened_model.h"
#include "cli/traces.h"
#include "export/staging.h"
#include "page/html.h"

namespace gputap::cli {

int run_report(const ReportArguments& arguments) {
  Traces traces = open_traces(arguments.traces.operands, arguments.traces.run);
  OpenedModel opened(traces.files, arguments.traces);
  analysis::Summary summary = analysis::summarise(opened.model, opened.rest());
  if (!arguments.changes.empty())
    summary.replay = analysis::replay_changes(opened.model, summary.answers, arguments.changes);
  opened.line.erase();
  // The page goes to people who never see standard error.
  if (arguments.html && !traces.mixture.empty()) summary.notices.push_back(traces.mixture);
  if (arguments.is_brief) {
    print(report::report_brief(summary, arguments.is_json));
    return 0;
  }
  if (!arguments.html) {
    print(arguments.is_json ? report::report_json(summary)
                            : report::report_page(summary, page_width(), arguments.top) +
                                  report::what_if_section(summary, page_width()));
    return 0;
  }
  ProgressLine drawing("drawing");
  const std::string page =
      page::report_html(opened.model, summary, [&](double done) { drawing.update(done); });
  drawing.erase();
  formats::Staging staging({*arguments.html, false, traces.paths, traces.folders}, false);
  staging.open() << page;
  staging.commit();
  if (*arguments.html != "-") tell("wrote " + *arguments.html);
  return 0;
}

}  // namespace gputap::cli
