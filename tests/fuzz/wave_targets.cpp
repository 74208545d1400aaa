#include <fstream>

#include "export/export.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "import/thread_traces.h"
#include "report/report.h"
#include "unit/memory_file.h"
#include "waves/thread_trace.h"
#include "waves/warp_log.h"

namespace gputap::fuzz {
namespace {

void report_and_export_waves(const std::function<void(waves::Results&)>& decode) {
  const test::MemoryFile memory;
  store::TraceWriter trace(memory.open());
  waves::Results results(trace, {.begin{1}, .end{1}, .unpatched_ns = 1});
  decode(results);
  results.finish();
  trace.finish({});
  store::TraceFile file = memory.open_trace();
  const analysis::Summary summary = analysis::summarise({&file, 1});
  if (summary.inspections.at(0).waves.waves != results.inspection().waves.value_or(0)) std::abort();
  report::report_page(summary, 80, 5);
  const trace::Trace indexed({&file, 1});
  formats::EventStream events(indexed);
  formats::Staging staging({"/dev/null"}, false);
  formats::Export job{events, staging};
  formats::write_perfetto(job);
}

}  // namespace

void tokens(std::string_view input) {
  report_and_export_waves([&](waves::Results& results) {
    std::set<std::string> notices;
    waves::decode_thread_trace({{0, std::string(input)}}, {}, "", results, notices);
  });
}

void warp_log(std::string_view input) {
  report_and_export_waves([&](waves::Results& results) {
    waves::decode_warp_log(input, {.function_bytes = UINT32_MAX / 2},
                           {.grid_x = 64, .grid_y = 1, .grid_z = 1}, results);
  });
}

void listing(std::string_view input) {
  waves::Listing listing = waves::parse_nvdisasm(input, "f");
  waves::parse_objdump(input, listing);
}

void decoded(std::string_view input) {
  const Scratch scratch;
  // The files are apart by line ends.
  for (const char* name : {"occupancy.json", "code.json", "se0_sm0_sl0_wv0.json"}) {
    const std::string_view part = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(input.size(), part.size() + 1));
    if (!part.empty()) std::ofstream(scratch.path / name, std::ios::binary) << part;
  }
  try {
    report_and_export_waves([&](waves::Results& results) {
      formats::read_decoded_folder(scratch.path / "occupancy.json", results);
    });
  } catch (const std::runtime_error&) {
    return;  // a clear refusal is a right answer
  }
}

}  // namespace gputap::fuzz
