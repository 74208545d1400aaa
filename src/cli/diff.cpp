#include "report/diff.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "analysis/comparison/comparison.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "cli/opened_model.h"
#include "cli/traces.h"
#include "import/named_runs.h"

namespace gputap::cli {
namespace {

std::vector<analysis::RunCosts> read_side(const std::vector<std::string>& operands,
                                          const DiffArguments& arguments,
                                          std::vector<std::string>& warnings) {
  std::vector<Traces> opened(operands.size());
  std::ranges::transform(operands, opened.begin(), [&](const std::string& operand) {
    return open_traces_to_sort({operand}, arguments.traces.run);
  });
  std::vector<analysis::RunCosts> side;
  for (formats::NamedRun& run : formats::named_runs(std::move(opened))) {
    if (!run.mixture.empty()) warnings.push_back("in " + run.name + ", " + run.mixture);
    const OpenedModel read(run.files, arguments.traces);
    analysis::RunCosts& costs = side.emplace_back(analysis::read_costs(read.model, read.rest()));
    costs.name = run.name;
    // A later run that crashed at once is a result, and no bad input.
    if (costs.span_ns == 0 && (&operands == &arguments.before || costs.failure.empty()))
      throw std::runtime_error(run.name + " has no timed device work to compare");
  }
  return side;
}

}  // namespace

int run_diff(const DiffArguments& arguments) {
  std::vector<std::string> warnings;
  std::vector<analysis::RunCosts> before = read_side(arguments.before, arguments, warnings);
  std::vector<analysis::RunCosts> after = read_side(arguments.after, arguments, warnings);
  const analysis::Comparison comparison = analysis::compare(std::move(before), std::move(after));
  std::ranges::move(report::diff_warnings(comparison), std::back_inserter(warnings));
  print(arguments.is_json ? report::diff_json(comparison, warnings)
                          : report::diff_page(comparison, warnings, page_width(), arguments.top));
  if (!arguments.fail_above) return 0;
  if (const std::string message = report::gate_message(comparison, *arguments.fail_above); !message.empty())
    tell(message);
  return comparison.fails_gate(*arguments.fail_above) ? kExitSlower : 0;
}

}  // namespace gputap::cli
