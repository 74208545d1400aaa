// All that is known of the events in a stretch of time, and which of them waited for which.
#pragma once

#include <span>
#include <vector>

#include "model/activity.h"
#include "model/arithmetic.h"
#include "timeline/facts.h"
#include "timeline/tracks.h"
#include "trace/scan.h"

namespace gputap::timeline {

// What equal events share.
struct About {
  Facts facts;
  model::Context context;
  model::SignatureId signature = 0;
  model::Evidence signature_evidence{};
};

struct Event {
  static constexpr uint32_t kNone = UINT32_MAX;

  TrackKey track;
  // Since the start.
  trace::Interval time;
  model::NameId name = 0;
  // Of Excerpt::abouts.
  uint32_t about = 0;
  model::StepId step = 0;
  // Of Excerpt::events.
  uint32_t launch = kNone;
  // The work on another stream that it waited for, or that a call waited for, where that ended last.
  // Of a collective, the member that came last.
  uint32_t awaited = kNone;
  // The work ahead of it on its stream, where that ended after it was launched.
  uint32_t ahead = kNone;
  // Of the operator's call that it is part of. 0 where that is not known.
  double flops_per_second = 0;
  double share_of_peak = 0;
};

struct Excerpt {
  std::vector<Event> events;
  // The first is blank.
  std::vector<About> abouts = std::vector<About>(1);
};

// The extent is on the trace's axis. `unfinished` are the trace's.
Excerpt read_excerpt(const model::Model& model, const model::Arithmetic& arithmetic,
                     const trace::Extent& extent, std::span<const Launch> unfinished);

// One that holds that slice of that track with all that it leads to. Those others get no About.
Excerpt read_around(const model::Model& model, const model::Arithmetic& arithmetic, const TrackKey& track,
                    trace::Interval time, bool is_collective);

}  // namespace gputap::timeline
