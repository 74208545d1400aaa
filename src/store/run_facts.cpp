#include "store/run_facts.h"

#include <map>

#include "base/overloaded.h"
#include "base/words.h"
#include "store/block_reader.h"

namespace gputap::store {

std::string digest_of(std::string_view text) {
  return std::to_string(checksum(std::as_bytes(std::span(text))));
}

RunFacts::RunFacts(TraceFile& file) {
  auto& [inner, outer] = ranks;
  Run run;
  ClockAnchor anchor;
  uint64_t last_ns = 0;
  std::map<std::string_view, std::string_view> properties;
  BlockReader().read_all(file, BlockKind::kMetadata,
                         Overloaded{[&](const Run& record) { run = record; },
                                    [&](const ClockAnchor& record) { anchor = record; },
                                    [&](const RunEnd& end) {
                                      has_end = true;
                                      is_snapshot = end.ending != Ending::kCommandEnded;
                                    },
                                    [&](const Process& process) {
                                      if (process.rank) ranks[0].numbers.insert(*process.rank);
                                    },
                                    [&](const Property& property) {
                                      const std::string_view key = file.text(property.key);
                                      properties.emplace(key, file.text(property.value));
                                      if (key == run_key::kRecording)
                                        recordings.emplace(file.text(property.value));
                                    }});
  for (const Block& block : file.blocks()) last_ns = std::max(last_ns, block.header.end_ns);

  is_recording = run.gputap_version && !run.source;
  begin_ns = run.begin.value + anchor.wall_ns - anchor.time.value;
  end_ns = begin_ns + (std::max(last_ns, run.begin.value) - run.begin.value);
  boot_id = file.text(run.boot_id);
  command = file.text(run.command);
  place = properties[run_key::kPlace];
  path = properties[run_key::kPath];
  folder = properties[run_key::kFolder];
  job = properties[recordings.empty() ? "SLURM_JOB_ID" : run_key::kJob];
  if (recordings.empty()) recordings.insert(boot_id + " " + std::to_string(run.begin.value));

  const auto number = [&](std::string_view key) {
    const std::optional<uint32_t> value = whole_number<uint32_t>(properties[key]);
    return value ? Maybe32(*value) : Maybe32();
  };
  inner.size = number("WORLD_SIZE");
  outer.size = number(run_key::kSize);
  if (const Maybe32 rank = number(run_key::kRank)) outer.numbers.insert(*rank);
}

}  // namespace gputap::store
