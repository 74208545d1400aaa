#include "trace/time_axis.h"

#include <algorithm>
#include <map>

#include "base/overloaded.h"
#include "store/block_reader.h"
#include "trace/clock_alignment.h"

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

  std::map<std::string_view, uint32_t> first_of_boot;
  for (uint32_t index = 0; index < files.size(); ++index) {
    const uint64_t reference = to_wall_ns.value_or(0);
    shifts.push_back(to_wall[index].value_or(reference) - reference);
    const StringId boot = runs[index].boot_id;
    clocks.push_back(boot ? first_of_boot.try_emplace(files[index].text(boot), index).first->second : index);
  }
  align(files);

  store::TimeSpan all;
  for (size_t index = 0; index < files.size(); ++index) {
    const uint64_t shift = shifts[index];
    store::TimeSpan span{runs[index].begin.value, runs[index].begin.value};
    for (const store::Block& block : files[index].blocks())
      span.widen({block.header.begin_ns, block.header.end_ns});
    if (span.begin != 0) all.widen({span.begin + shift, span.end + shift});
  }
  begin_ns = all.begin;
  end_ns = all.end;
}

void TimeAxis::align(std::span<const store::TraceFile> files) {
  if (files.size() < 2) return;
  const std::vector<Alignment> alignments = align_clocks(files, clocks, shifts);
  const auto [least, most] = std::ranges::minmax(alignments, {}, &Alignment::correction_ns);
  corrected_ns = static_cast<uint64_t>(most.correction_ns - least.correction_ns);
  // All move forwards, and the wall clock stays the first file's.
  for (size_t index = 0; index < files.size(); ++index) {
    shifts[index] += static_cast<uint64_t>(alignments[index].correction_ns - least.correction_ns);
    clocks[index] = alignments[index].clock;
  }
  if (to_wall_ns) *to_wall_ns -= std::min(*to_wall_ns, static_cast<uint64_t>(-least.correction_ns));
}

}  // namespace gputap::trace
