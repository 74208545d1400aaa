#include "timeline/event_tracks.h"

#include <fmt/core.h>

#include <cmath>
#include <mutex>

#include "base/parallel.h"
#include "model/inference.h"
#include "model/names.h"
#include "timeline/titles.h"
#include "trace/scan.h"

namespace gputap::timeline {
namespace {

// For one thread.
class EventTracks {
 public:
  EventTracks(IndexWriter& index, const model::Names& names)
      : index_(index), trace_(index.trace()), names_(names), tracks_(index) {}

  void add(const Dispatch& kernel) {
    const LabelKind kind =
        names_.meaning(kernel.name).communicates ? LabelKind::kCommunication : LabelKind::kKernel;
    place(TrackKey::of_stream(kernel), kernel, label(kind, names_.of(kernel.name)));
  }
  void add(const Copy& copy) {
    place(TrackKey::of_stream(copy), copy, label(LabelKind::kCopy, names_.of(copy.direction)));
  }
  void add(const Fill& fill) {
    place(TrackKey::of_stream(fill), fill, label(LabelKind::kCopy, names_.of_fill()));
  }
  void add(const Barrier& barrier) {
    place(TrackKey::of_stream(barrier), barrier, label(LabelKind::kBarrier, 0));
  }
  void add(const Call& call) { add_named(call, TrackKind::kCalls, LabelKind::kCall); }
  void add(const Operator& operation) { add_named(operation, TrackKind::kOperators, LabelKind::kOperator); }
  void add(const PythonCall& call) { add_named(call, TrackKind::kFrames, LabelKind::kLibraryFrame); }
  void add(const Range& range) {
    const TrackKind kind = track_of(range).kind;
    add_named(range, kind, kind == TrackKind::kRanges ? LabelKind::kRange : LabelKind::kUnended);
  }

  void add(const CounterSample& sample) {
    if (sample.dispatch) return;
    add_value(
        TrackKey::of({sample.process, sample.backend, sample.agent}, TrackKind::kCounter, sample.name.id),
        sample, sample.value);
  }

  void add(const Telemetry& sample) {
    const bool is_amount = sample.kind == ValueKind::kAmount;
    add_value({0, TrackKind::kTelemetry, uint64_t{sample.host.id} << 32 | (*sample.gpu + 1),
               (uint64_t{sample.unit.id} << 1 | (is_amount ? 1 : 0)) << 32 | sample.name.id},
              sample, sample.value * (is_amount ? 1e9 / static_cast<double>(duration_of(sample)) : 1));
  }

  void add_unfinished() {
    for (const Launch& launch : trace_.unfinished()) {
      tracks_[{launch.process, TrackKind::kUnfinished}].add(
          drawn_time(trace_, launch), label(LabelKind::kUnended, names_.of(launch.name)));
    }
    std::vector<Fault> faults = trace_.all<Fault>();
    std::ranges::stable_sort(faults, {}, begin_of<Fault>);
    for (const Fault& fault : faults) {
      const std::string name =
          fmt::format("{}{}{}", name_of(fault.kind), fault.message ? ": " : "", trace_.string(fault.message));
      tracks_[{fault.process, TrackKind::kFaults}].add({fault.time.value, fault.time.value},
                                                       index_.add({LabelKind::kFault, name}));
    }
  }

  void add_pauses() {
    // By Coverage.
    constexpr std::array<std::string_view, 4> kReasons{"", "paused", "between samples",
                                                       "let go by the flight recorder"};
    std::vector<CoverageChange> changes = trace_.all<CoverageChange>();
    std::ranges::stable_sort(changes, {},
                             [](const auto& each) { return std::pair(each.process, each.time.value); });
    for (auto change = changes.begin(); change != changes.end(); ++change) {
      if (change->process == 0 || change->coverage == Coverage::kRecorded) continue;
      const bool is_last = change + 1 == changes.end() || change[1].process != change->process;
      const auto reason = static_cast<uint32_t>(change->coverage);
      tracks_[{change->process, TrackKind::kPauses}].add_to_row(
          0, {change->time.value, is_last ? end_of_process(trace_, change->process) : change[1].time.value},
          index_.intern(intern_key(LabelKind::kPause, reason), [&] {
            return index_.add({LabelKind::kPause, name_at(kReasons, reason)});
          }));
    }
  }

  void finish() { tracks_.finish(); }

 private:
  LabelId label(LabelKind kind, model::NameId name) {
    LabelId& known = labels_[intern_key(kind, name)];
    if (known == 0) known = index_.intern(intern_key(kind, name), [&] { return make_label(kind, name); });
    return known;
  }

  LabelId make_label(LabelKind kind, model::NameId name) {
    if (kind == LabelKind::kLibraryFrame)
      return add_frame(index_, model::place_of_python_call(names_[name]), false, 0);
    return index_.add({kind, kind == LabelKind::kBarrier ? "barrier" : names_[name]});
  }

  void add_named(const auto& record, TrackKind track, LabelKind kind) {
    place(TrackKey::of_thread(record, track), record, label(kind, names_.of(record.name)));
  }

  void place(const TrackKey& key, const auto& record, LabelId id) {
    if (record.begin) tracks_[key].add(drawn_time(trace_, record), id);
  }

  // Several recorders on one host see the same values.
  void add_value(const TrackKey& key, const auto& sample, double value) {
    if (duration_of(sample) != 0 && std::isfinite(value))
      tracks_[key].add_to_row(0, drawn_time(trace_, sample), label_of_value(value));
  }

  IndexWriter& index_;
  const trace::Trace& trace_;
  const model::Names& names_;
  TrackSet tracks_;
  boost::unordered_flat_map<uint64_t, LabelId> labels_;
};

}  // namespace

void write_event_tracks(IndexWriter& index, const trace::Progress& progress) {
  const trace::Trace& trace = index.trace();
  const model::Names names(trace);
  // Each file's devices, and its threads.
  const size_t tasks = 2 * trace.files().size();
  std::mutex mutex;
  double done = 0;
  for_each_in_parallel(tasks, [&](size_t task) {
    EventTracks tracks(index, names);
    const auto add = [&](const auto& record) { tracks.add(record); };
    const trace::Extent extent{.files = {static_cast<uint32_t>(task / 2)}};
    const auto advance = [&, own = 0.0](double share) mutable {
      const std::lock_guard lock(mutex);
      done += (share - std::exchange(own, share)) / static_cast<double>(tasks);
      if (progress) progress(done);
    };
    if (task % 2 == 0) {
      trace::scan<Dispatch, Copy, Fill, Barrier, CounterSample>(trace, extent, add, advance);
    } else {
      trace::scan<Call, Range, Operator, PythonCall>(trace, extent, add, advance);
    }
    tracks.finish();
  });
  EventTracks rest(index, names);
  trace::scan<Telemetry>(trace, {}, [&](const Telemetry& sample) { rest.add(sample); });
  rest.add_unfinished();
  rest.add_pauses();
  rest.finish();
}

}  // namespace gputap::timeline
