#include "cli/report.h"

#include <cstdio>

#include "cli/commands.h"
#include "cli/text.h"
#include "cli/traces.h"

namespace gputap::cli {
namespace {

// One line on standard error, for work that takes long enough to wonder about.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_shown_) (void)std::fputs("\r\x1b[K", stderr);
  }

  void update(double done) {
    if (!is_terminal_ || clock_ns() < next_ns_) return;
    next_ns_ = clock_ns() + 100 * kMillisecond;
    is_shown_ = true;
    (void)std::fprintf(stderr, "\rgputap: reading, %.0f%%", 100 * done);
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  uint64_t next_ns_ = clock_ns() + 300 * kMillisecond;
};

analysis::Summary summarise(const std::vector<std::string>& traces) {
  ProgressLine progress;
  std::vector<store::TraceFile> files = open_traces(traces);
  return analysis::summarise(files, [&](double done) { progress.update(done); });
}

}  // namespace

int run_report(const ReportArguments& arguments) {
  const analysis::Summary summary = summarise(arguments.traces);
  print(arguments.is_json ? report_json(summary) : report_page(summary, page_width(), arguments.top));
  return 0;
}

}  // namespace gputap::cli
