#include <map>

#include "base/system.h"
#include "model/activity.h"
#include "timeline/event_tracks.h"
#include "timeline/model_labels.h"
#include "timeline/model_tracks.h"
#include "trace/scan.h"

namespace gputap::timeline {
namespace {

// A thread that is in Python for longer is sampled, so one that is not seen for that long has left its stack.
constexpr uint64_t kLongestUnseen = 20 * kMillisecond;
constexpr uint64_t kLongestUntilSample = 100 * kMillisecond;

// A thread's stack is known at its calls and samples.
class StackTracks {
 public:
  StackTracks(const model::Model& model, ModelLabels& labels, TrackSet& tracks, uint32_t file)
      : model_(model),
        labels_(labels),
        tracks_(tracks),
        reader_(model),
        has_own_frames_(!model.trace().chunks(file, trace::kTableId<PythonCall>).empty()),
        has_work_(!model.trace().chunks(file, trace::kTableId<Dispatch>).empty()) {}

  void add(const Call& call) {
    if (!call.begin || (call.frame == 0 && !has_own_frames_)) return;
    see(call, reader_.describe(call).context, false);
  }
  void add(const Operator& operation) {
    model::Context context;
    if (!has_work_ && model_.contexts().place(operation, context)) see(operation, context, false);
  }
  void add(const HostSample& sample) { see(sample, {.stack = model_.contexts().stack_of(sample)}, true); }

  void finish() {
    for (auto& [key, thread] : threads_) {
      const trace::ProcessInfo& process = model_.trace().processes()[key.first];
      // So a hang shows where it is.
      if (process.was_stopped() || !process.end)
        hold(thread, key.first, end_of_process(model_.trace(), key.first));
      for (PathTrack* track : {&thread.own, &thread.all, &thread.modules}) track->close();
    }
  }

 private:
  struct Thread {
    PathTrack own;
    PathTrack all;
    PathTrack modules;
    trace::Interval seen;
    bool is_sampled = false;
  };

  void hold(Thread& thread, uint32_t process, uint64_t until) const {
    if (!thread.is_sampled) return;
    const trace::Windows& windows = model_.trace().processes()[process].windows;
    for (PathTrack* track : {&thread.own, &thread.all})
      track->extend(std::min(until, windows.end_of(windows.number_at(thread.seen.begin))));
  }

  Thread& thread_of(const auto& record) {
    const std::pair key(record.process, record.thread);
    if (const auto known = threads_.find(key); known != threads_.end()) return known->second;
    const auto track = [&](TrackKind kind) { return PathTrack(tracks_[TrackKey::of_thread(record, kind)]); };
    return threads_
        .emplace(key, Thread{track(TrackKind::kStack), track(TrackKind::kFrames), track(TrackKind::kModules)})
        .first->second;
  }

  void see(const auto& record, const model::Context& context, bool is_sample) {
    Thread& thread = thread_of(record);
    trace::Interval time{begin_of(record), std::max(end_of(record), begin_of(record) + 1)};
    // It lies inside a call, which has said it all.
    if (time.end <= thread.seen.end) return;
    hold(thread, record.process, time.begin);
    const bool was_watched = is_sample || thread.is_sampled || time.begin < thread.seen.end + kLongestUnseen;
    const bool goes_on = was_watched && model_.trace().processes()[record.process].windows.is_recorded(
                                            thread.seen.begin, time.begin);
    // The first sample of a silence comes a while into it, and stands for that while too.
    if (goes_on && is_sample && !thread.is_sampled && time.begin < thread.seen.end + kLongestUntilSample)
      time.begin = thread.seen.end;
    const size_t kept = goes_on ? SIZE_MAX : 0;
    thread.own.see(labels_.own_frames(context.stack), time, kept);
    if (!has_own_frames_) thread.all.see(labels_.frames(context.stack), time, kept);
    if (!has_work_ && !is_sample) thread.modules.see(labels_.modules(context.module), time, kept);
    thread.seen = {time.begin, std::max(time.end, thread.seen.end)};
    thread.is_sampled = is_sample;
  }

  const model::Model& model_;
  ModelLabels& labels_;
  TrackSet& tracks_;
  model::ActivityReader reader_;
  // Those of Python's calls, as torch.profiler records them.
  bool has_own_frames_;
  bool has_work_;
  std::map<std::pair<uint32_t, uint32_t>, Thread> threads_;
};

void add_phases(const model::Model& model, uint32_t process, ModelLabels& labels, TrackSet& tracks) {
  trace::Spool<model::PhaseChange>::Reader changes(model.hosts().histories[process].phases);
  PathTrack track(tracks[{process, TrackKind::kPhases}]);
  for (size_t at = 0; at + 1 < changes.size(); ++at) {
    const model::PhaseChange change = changes[at];
    const trace::Windows& windows = model.trace().processes()[process].windows;
    const uint64_t end = std::min(changes[at + 1].from_ns, windows.end_of(windows.number_at(change.from_ns)));
    track.see(labels.phase(change.phase), {change.from_ns, end});
    if (end != changes[at + 1].from_ns) track.close();
  }
  track.close();
}

}  // namespace

void write_host_tracks(const model::Model& model, IndexWriter& index) {
  const trace::Trace& trace = model.trace();
  ModelLabels labels(model, index);
  TrackSet tracks(index);
  for (uint32_t process = 0; process < trace.processes().size(); ++process) {
    model::StepId step = 0;
    for (const trace::Interval& span : model.steps(process).spans)
      tracks[{process, TrackKind::kSteps}].add_to_row(0, span, labels.step(++step));
    add_phases(model, process, labels, tracks);
    tracks.finish();
  }
  if (model.stacks().tree().size() == 1) return;
  for (uint32_t file = 0; file < trace.files().size(); ++file) {
    StackTracks stacks(model, labels, tracks, file);
    trace::scan<Call, Operator, HostSample>(trace, {.files = {file}},
                                            [&](const auto& record) { stacks.add(record); });
    stacks.finish();
    tracks.finish();
  }
}

}  // namespace gputap::timeline
