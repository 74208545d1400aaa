#include "fuzz/targets.h"

#include <cstdlib>

#include "analysis/comparison/comparison.h"
#include "base/text/names.h"
#include "base/text/short_names.h"
#include "inject/stacks/line_table.h"
#include "page/html.h"
#include "record/message_decoder.h"
#include "report/report.h"
#include "schema/call_roles.h"
#include "schema/collectives.h"
#include "store/block_file.h"
#include "unit/memory_file.h"

namespace gputap::fuzz {
namespace {

void report(const test::MemoryFile& memory) {
  store::TraceFile file = memory.open_trace();
  const trace::Trace trace({&file, 1});
  const model::Model model(trace);
  const analysis::Summary summary = analysis::summarise(model);
  report::report_page(summary, 80, 5);
  const analysis::RunCosts costs = analysis::read_costs(model, {});
  analysis::compare({costs}, {costs});
  // The page takes several times as long as all the rest.
  const bool has_turn = std::hash<std::string>()(memory.bytes()) % 6 == 0;
  if (has_turn && summary.unfinished.size() + summary.open_ranges.size() < 1000)
    page::report_html(model, summary, {});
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
  (void)store::BlockFile(memory.open())
      .append({.kind = static_cast<store::BlockKind>(input[0] & 3)},
              std::as_bytes(std::span(input.substr(1))));
  report(memory);
}

void messages(std::string_view input) {
  const test::MemoryFile memory;
  store::TraceWriter trace(memory.open());
  record::Output out(trace, [](std::string_view) {});
  const record::ClockMap clock;
  const record::InspectionPlan plan;
  record::Inspections inspections(plan, out, trace);
  out.start_watching({});
  record::MessageDecoder decoder({.process = 1}, clock, out, {.inspections = &inspections});
  decoder.consume({1, 1}, std::as_bytes(std::span(input)));
  decoder.finish();
  inspections.end_run();
  trace.finish({});
  report(memory);
}

void name(std::string_view input) {
  if (shorten(demangle(input), 40).size() > 40) std::abort();
  const std::string whole(input);
  const std::string longer = whole + whole + "x";
  const ShortNames names({whole, longer}, 20);
  if (names.of(whole) == names.of(longer)) std::abort();
  if (is_communication_kernel(input) && !may_wait_for_other_ranks(input)) std::abort();
  is_collective_frame(input, input);
  role_of_call(input);
  model::place_of_python_call(input);
  // A sample of another thread can take any bytes for a line table.
  inject::python::LineTable::from_pairs(input, 1).line_at(100);
  inject::python::LineTable::from_locations(input, 1).line_at(100);
}

}  // namespace gputap::fuzz
