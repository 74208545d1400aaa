#include "fuzz/targets.h"

#include <cstdlib>

#include "agent/stacks/line_table.h"
#include "analysis/answers/comparison.h"
#include "analysis/names.h"
#include "cli/report.h"
#include "recorder/translator.h"
#include "store/block_file.h"
#include "unit/memory_file.h"

namespace gputap::fuzz {
namespace {

void report(const test::MemoryFile& memory) {
  store::TraceFile file = memory.open_trace();
  const analysis::Summary summary = analysis::summarise({&file, 1});
  cli::report_page(summary, 80, 5);
  analysis::compare(summary, summary);
  if (summary.unfinished.size() + summary.open_ranges.size() < 1000)
    cli::report_html(summary, analysis::survey({&file, 1}, {}, summary, {}));
}

}  // namespace

void trace_file(std::string_view input) {
  try {
    report(test::MemoryFile(input));
  } catch (const std::runtime_error&) {
    return;  // a clear refusal is a right answer
  }
}

void trace_block(std::string_view input) {
  if (input.empty()) return;
  const test::MemoryFile memory;
  store::BlockFile(memory.open())
      .append({.kind = static_cast<store::BlockKind>(input[0] & 3)},
              std::as_bytes(std::span(input.substr(1))));
  report(memory);
}

void messages(std::string_view input) {
  const test::MemoryFile memory;
  store::TraceWriter trace(memory.open());
  recorder::Output out(trace, [](std::string_view) {});
  const recorder::ClockMap clock;
  const recorder::InspectionPlan plan;
  recorder::Inspections inspections(plan, out, trace);
  out.start_watching({});
  recorder::Translator translator({.process = 1}, clock, out, {.inspections = &inspections});
  translator.consume({1, 1}, std::as_bytes(std::span(input)));
  translator.finish();
  inspections.end_run();
  trace.finish({});
  report(memory);
}

void name(std::string_view input) {
  if (analysis::shorten(analysis::demangle(input), 40).size() > 40) std::abort();
  analysis::place_of_python_call(input);
  // A sample of another thread can take any bytes for a line table.
  agent::python::LineTable::from_pairs(input, 1).line_at(100);
  agent::python::LineTable::from_locations(input, 1).line_at(100);
}

}  // namespace gputap::fuzz
