// The tracks that need no model, and so are there first: what the files say.
#pragma once

#include "timeline/index_writer.h"

namespace gputap::timeline {

// `progress` may be called on any thread, but on one at a time.
void write_event_tracks(IndexWriter& index, const trace::Progress& progress = {});

inline TrackKey track_of(const Range& range) {
  return TrackKey::of_thread(
      range, range.end || range.kind == RangeKind::kMark ? TrackKind::kRanges : TrackKind::kOpenRanges);
}

inline uint64_t end_of_process(const trace::Trace& trace, uint32_t process) {
  const std::optional<ProcessEnd>& end = trace.processes()[process].end;
  return end && end->end ? end->end.value : trace.axis().end_ns;
}

inline trace::Interval drawn_time(const trace::Trace& trace, const Launch& unfinished) {
  return {unfinished.time.value, std::max(unfinished.time.value, end_of_process(trace, unfinished.process))};
}

inline trace::Interval drawn_time(const trace::Trace& trace, const auto& record) {
  if constexpr (std::is_same_v<decltype(record), const Range&>) {
    if (record.kind == RangeKind::kMark) return {record.begin.value, record.begin.value};
  }
  return {begin_of(record), trace.closed_end_of(record)};
}

}  // namespace gputap::timeline
