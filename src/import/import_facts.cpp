#include "import/import_facts.h"

#include "base/overloaded.h"
#include "store/block_reader.h"

namespace gputap::formats {

ImportFacts::ImportFacts(store::TraceFile& trace) {
  store::BlockReader().read_all(
      trace, store::BlockKind::kMetadata,
      Overloaded{[&](const Run& run) {
                   is_kineto = trace.text(run.source) == "kineto";
                   host = trace.text(run.host);
                   begin_ns = run.begin.value;
                 },
                 [&](const Process& process) { processes.push_back(process); },
                 [&](const Loss& loss) { lost_events += loss.count; },
                 [&](const ClockAnchor& anchor) { to_wall_ns = anchor.wall_ns - anchor.time.value; }});
  for (const store::Block& block : trace.blocks()) end_ns = std::max(end_ns, block.header.end_ns);
}

}  // namespace gputap::formats
