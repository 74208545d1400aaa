#include "trace/time_axis.h"

#include <map>

#include "base/overloaded.h"
#include "store/block_reader.h"

namespace gputap::trace {

TimeAxis::TimeAxis(std::span<const store::TraceFile> files) {
  store::BlockReader reader;
  std::vector<std::optional<uint64_t>> to_wall(files.size());
  std::vector<Run> runs(files.size());
  std::map<std::string_view, uint64_t> by_boot;
  for (size_t index = 0; index < files.size(); ++index) {
    std::optional<uint64_t>& offset = to_wall[index];
    reader.read_all(files[index], store::BlockKind::kMetadata,
                    Overloaded{[&](const Run& run) { runs[index] = run; },
                               [&](const ClockAnchor& anchor) {
                                 if (!offset && anchor.wall_ns >= anchor.time.value)
                                   offset = anchor.wall_ns - anchor.time.value;
                               }});
    if (!offset) continue;
    if (const StringId boot = runs[index].boot_id)
      offset = by_boot.try_emplace(files[index].text(boot), *offset).first->second;
    to_wall_ns = std::min(*offset, to_wall_ns.value_or(UINT64_MAX));
  }

  store::TimeSpan all;
  for (size_t index = 0; index < files.size(); ++index) {
    const uint64_t reference = to_wall_ns.value_or(0);
    const uint64_t shift = shifts.emplace_back(to_wall[index].value_or(reference) - reference);
    store::TimeSpan span{runs[index].begin.value, runs[index].begin.value};
    for (const store::Block& block : files[index].blocks())
      span.widen({block.header.begin_ns, block.header.end_ns});
    if (span.begin != 0) all.widen({span.begin + shift, span.end + shift});
  }
  begin_ns = all.begin;
  end_ns = all.end;
}

}  // namespace gputap::trace
