// Begins a flight recorder's next file from the present one: its latest events, and all that explains them.
#pragma once

#include <string>
#include <vector>

#include "record/flight_cut.h"
#include "store/trace_file.h"
#include "store/trace_writer.h"

namespace gputap::record {

struct Handover {
  // For the latest events. The cut lies that far back because the recorder can be behind by more than a file
  // holds, and a cut at the present would then leave out all that it has yet to read.
  uint64_t event_bytes = 0;
  // For processes that were killed, or left work unfinished, before the cut.
  uint64_t remembered_bytes = 0;

  // These three come in as they are for `trace`, whose strings the launches have, and go out as they are for
  // `successor`. The cut comes in with all calls so far.
  std::vector<Launch> open_launches;
  Forgotten forgotten;
  Cut cut;
  // Those that had ended by the cut.
  std::vector<uint32_t> ended_processes;
};

void hand_over(store::TraceFile& trace, store::TraceWriter& successor, Handover& handover);

// For the user, where `forgotten.is_gap()`.
std::string gap_text(const Forgotten& forgotten);

}  // namespace gputap::record
