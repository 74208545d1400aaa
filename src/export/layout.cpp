#include "export/layout.h"

#include <queue>
#include <unordered_map>

#include "base/overloaded.h"
#include "base/text/names.h"
#include "import/kineto_names.h"
#include "schema/compute_units.h"

namespace gputap::formats {
namespace {

// Perfetto takes no deeper stack.
constexpr size_t kMaxDepth = 250;
// A call must name its arrows, so it is held back until its work has probably been seen.
constexpr size_t kMaxHeldEvents = size_t{1} << 17;

// One thread or queue, with the lanes beside it.
class Lanes {
 public:
  // The innermost operator that is open.
  uint64_t operation() const { return open_.empty() ? 0 : open_.back().operation; }

  // Whether it fits on the first lane.
  bool nest(uint64_t begin, uint64_t end, size_t max_depth, uint64_t operation) {
    while (!open_.empty() && open_.back().end <= begin) open_.pop_back();
    if (open_.size() >= max_depth || (!open_.empty() && open_.back().end < end)) return false;
    open_.push_back({end, operation != 0 ? operation : this->operation()});
    return true;
  }

  const Track& put_beside(const Track& first, uint64_t begin, uint64_t end, Tracks& tracks) {
    size_t lane = beside_.size();
    if (!free_at_.empty() && free_at_.top().first <= begin) {
      lane = free_at_.top().second;
      free_at_.pop();
    } else {
      beside_.push_back(&tracks.add_lane(first, lane + 2));
    }
    free_at_.emplace(end, lane);
    return *beside_[lane];
  }

  std::deque<Placed> held;

 private:
  struct Open {
    uint64_t end;
    uint64_t operation;
  };
  using FreeAt = std::pair<uint64_t, size_t>;

  std::vector<Open> open_;
  std::vector<const Track*> beside_;
  std::priority_queue<FreeAt, std::vector<FreeAt>, std::greater<>> free_at_;
};

struct CallKey {
  bool operator==(const CallKey&) const = default;
  size_t operator()(const CallKey& key) const { return key.correlation + (size_t{key.process} << 32); }

  uint64_t correlation = 0;
  uint32_t process = 0;
  Backend backend{};
};

CallKey call_key(const auto& record) { return {record.correlation, record.process, record.backend}; }

class Layout {
 public:
  Layout(Export& job, Viewer& viewer)
      : job_(job),
        run_(job.timeline.run()),
        viewer_(viewer),
        tracks_(run_, [&](const Track& track) { viewer.add_track(track); }) {
    for (const Inspection& inspection : run_.all<Inspection>())
      kernels_[inspection_key(inspection)] = inspection.kernel;
  }

  void run() {
    job_.timeline.play_records([&](const auto& record) { add(record); });
    for (auto& [id, lanes] : lanes_) release(lanes, lanes.held.size());
  }

 private:
  template <class Record>
  Placed start(const Record& record) const {
    return {.event = record,
            .begin = begin_of(record),
            .end = run_.closed_end_of(record),
            .is_instant = !HasDuration<Record>};
  }

  template <class Record>
  requires TypeList<Call, Range, Operator, PythonCall>::kContains<Record>
  void add(const Record& record) {
    Placed placed = start(record);
    const Track& thread = tracks_.thread(record.process, record.thread);
    Lanes& lanes = lanes_[thread.id];
    size_t max_depth = kMaxDepth;
    if constexpr (std::is_same_v<Record, Operator>) placed.operation = record.id;
    if constexpr (std::is_same_v<Record, Range>) {
      placed.is_instant = record.kind == RangeKind::kMark;
      // These need not nest, and would push out what does.
      if (record.kind == RangeKind::kStartStop) max_depth = 0;
    }
    const bool fits = lanes.nest(placed.begin, placed.end, max_depth, placed.operation);
    placed.track = fits ? &thread : &lanes.put_beside(thread, placed.begin, placed.end, tracks_);
    if (placed.operation == 0) placed.operation = lanes.operation();

    if (lanes.held.empty() && !std::is_same_v<Record, Call>) return viewer_.add(placed);
    Placed& held = lanes.held.emplace_back(placed);
    if constexpr (std::is_same_v<Record, Call>) {
      // Of calls that share an id, the outermost is the program's own.
      if (record.correlation != 0 && calls_.try_emplace(call_key(record), &held).second)
        held.flow.call = ++call_count_;
    }
    if (++held_count_ > kMaxHeldEvents) release_oldest();
  }

  template <class Record>
  requires TypeList<Dispatch, Copy, Fill, Barrier>::kContains<Record>
  void add(const Record& record) {
    if (!record.begin) return viewer_.add_untimed(record, job_);
    Placed placed = start(record);
    const analysis::DeviceKey device{record.process, record.backend, record.agent};
    const Track& queue = tracks_.queue(device, record.queue);
    Lanes& lanes = lanes_[queue.id];
    placed.track = lanes.nest(placed.begin, placed.end, 1, 0)
                       ? &queue
                       : &lanes.put_beside(queue, placed.begin, placed.end, tracks_);
    if (const auto found = calls_.find(call_key(record)); found != calls_.end()) join(*found->second, placed);
    viewer_.add(placed);

    for (const Counter& counter : job_.timeline.counters()) {
      const Track& track =
          tracks_.named(tracks_.device(device), Track::Kind::kCounter, run_.text(counter.name));
      viewer_.add_sample(track, placed.begin, counter.value);
      viewer_.add_sample(track, placed.end, 0);
    }
  }

  // Viewers take no arrow that goes backwards, or that has no slice to hold on to.
  static void join(Placed& call, Placed& work) {
    work.operation = call.operation;
    work.launched = call.begin;
    if (call.begin < work.begin && call.flow.index + 1 < 1U << Flow::kIndexBits)
      work.flow = {call.flow.call, call.flow.index++};
  }

  void add(const Allocation& allocation) {
    add_instant(allocation, "allocations");
    const Track& owner = allocation.agent
                             ? tracks_.device({allocation.process, allocation.backend, *allocation.agent})
                             : tracks_.process(allocation.process);
    const auto key = std::pair(allocation.process, allocation.address);
    Block block{nullptr, allocation.bytes ? static_cast<double>(*allocation.bytes) : 0};
    // A free need not say its size or its device.
    if (const auto known = blocks_.extract(key); known && allocation.action == MemoryAction::kFree) {
      block = known.mapped();
    } else if (allocation.action == MemoryAction::kFree) {
      return;
    } else {
      block.track = &tracks_.named(owner, Track::Kind::kCounter,
                                   std::string(name_of(allocation.kind)) + " memory allocated");
      blocks_[key] = block;
    }
    double& total = allocated_[block.track->id];
    total += allocation.action == MemoryAction::kFree ? -block.bytes : block.bytes;
    viewer_.add_sample(*block.track, allocation.time.value, total);
  }

  void add(const CodeObject& code) { add_instant(code, "code objects"); }
  void add(const Launch& launch) { add_instant(launch, "unfinished launches"); }
  void add(const Counter& /*counter*/) {}
  void add(const CounterInstance& instance) { job_.leave_out(instance); }
  void add(const HostSample& sample) { job_.leave_out(sample); }

  void add(const CounterSample& sample) {
    if (!viewer_.has_samples()) return job_.leave_out(sample);
    const Track& device = tracks_.device({sample.process, sample.backend, sample.agent});
    const std::string unit =
        sample.compute_unit
            ? compute_unit_name(sample.backend, sample.shader_engine, *sample.compute_unit) + " "
            : "";
    viewer_.add_sample(tracks_.named(device, Track::Kind::kCounter, unit + run_.text(sample.name)),
                       sample.begin.value, sample.value);
  }

  // An amount is shown as its rate.
  void add(const Telemetry& sample) {
    if (!viewer_.has_samples() || duration_of(sample) == 0) return job_.leave_out(sample);
    const bool is_amount = sample.kind == ValueKind::kAmount;
    const std::string unit = run_.text(sample.unit) + (is_amount ? "/s" : "");
    const Track& track =
        tracks_.curve(sample, run_.text(sample.name) + (unit.empty() ? "" : " (" + unit + ")"));
    viewer_.add_sample(track, sample.begin.value,
                       sample.value * (is_amount ? 1e9 / static_cast<double>(duration_of(sample)) : 1));
  }

  void add(const Wave& wave) {
    if (!viewer_.has_waves()) return job_.leave_out(wave);
    Placed placed = start(wave);
    const Track& unit =
        tracks_.named(tracks_.device({wave.process, wave.backend, wave.agent}), Track::Kind::kComputeUnit,
                      compute_unit_name(wave.backend, wave.shader_engine, wave.compute_unit));
    Lanes& lanes = lanes_of_units_[unit.id];
    placed.track = lanes.nest(placed.begin, placed.end, 1, 0)
                       ? &unit
                       : &lanes.put_beside(unit, placed.begin, placed.end, tracks_);
    placed.kernel = kernels_[inspection_key(wave)];
    viewer_.add(placed);
    const WaveKey key{inspection_key(wave), wave.wave};
    open_waves_.erase(std::exchange(wave_on_track_[placed.track->id], key));
    open_waves_[key] = {placed.track, placed.begin, placed.end};
  }

  // It lies inside its wave. One that overlaps the one before, as in a pipeline, is shown from where that
  // ends.
  void add(const WaveEvent& event) {
    const auto wave = open_waves_.find({inspection_key(event), event.wave});
    if (wave == open_waves_.end()) return job_.leave_out(event);
    auto& [track, free_from, end] = wave->second;
    Placed placed = start(event);
    placed.track = track;
    placed.begin = std::clamp(placed.begin, free_from, end);
    placed.end = free_from = std::clamp(placed.end, placed.begin, end);
    placed.is_instant = placed.begin == placed.end;
    viewer_.add(placed);
  }

  void add(const Instruction& instruction) { job_.leave_out(instruction); }
  void add(const Stall& stall) { job_.leave_out(stall); }

  void add(const LaunchEnd& /*end*/) {}
  template <class Record>
  requires TypeList<EventRecord, StreamWait, Synchronization, Collective>::kContains<Record>
  void add(const Record& /*dependency*/) {}

  void add_instant(const auto& record, std::string_view track) {
    Placed placed = start(record);
    placed.track = &tracks_.named(tracks_.process(record.process), Track::Kind::kOther, track);
    viewer_.add(placed);
  }

  void release(Lanes& lanes, size_t count) {
    for (held_count_ -= count; count != 0; --count) {
      const Placed& placed = lanes.held.front();
      if (placed.flow.call != 0) calls_.erase(call_key(std::get<Call>(placed.event)));
      viewer_.add(placed);
      lanes.held.pop_front();
    }
  }

  // From the busy threads, so that they do not cost a quiet one its arrows.
  void release_oldest() {
    const size_t busy = held_count_ / lanes_.size() / 2;
    for (auto& [id, lanes] : lanes_) {
      if (lanes.held.size() > busy) release(lanes, (lanes.held.size() + 3) / 4);
    }
  }

  struct Block {
    const Track* track;
    double bytes;
  };

  using WaveKey = std::pair<InspectionKey, uint32_t>;

  struct OpenWave {
    const Track* track;
    uint64_t free_from;
    uint64_t end;
  };

  Export& job_;
  analysis::MergedRun& run_;
  Viewer& viewer_;
  Tracks tracks_;
  std::map<uint32_t, Lanes> lanes_;
  std::unordered_map<CallKey, Placed*, CallKey> calls_;
  uint64_t call_count_ = 0;
  size_t held_count_ = 0;
  // By process and address.
  std::map<std::pair<uint32_t, uint64_t>, Block> blocks_;
  std::map<uint32_t, double> allocated_;
  std::map<InspectionKey, StringId> kernels_;
  std::map<uint32_t, Lanes> lanes_of_units_;
  // The latest on each track.
  std::map<WaveKey, OpenWave> open_waves_;
  std::map<uint32_t, WaveKey> wave_on_track_;
};

}  // namespace

std::string_view Placed::name(analysis::MergedRun& run) const {
  using Name = std::string_view;
  const Name name = std::visit(
      Overloaded{
          [&](const Dispatch& dispatch) -> Name { return run.demangled(dispatch.name); },
          [&](const Launch& launch) -> Name { return run.demangled(launch.name); },
          [&](const Copy& copy) { return copy.name ? run.text(copy.name) : kineto_name_of(copy.direction); },
          [](const Fill&) -> Name { return "Memset (Device)"; },
          [](const Barrier&) -> Name { return "Barrier"; },
          [](const Allocation&) -> Name { return "[memory]"; },
          [](const CodeObject& code) { return name_of(code.action); },
          [&](const Wave&) -> Name { return run.demangled(kernel); },
          [](const WaveEvent& step) { return name_of(step.kind); },
          [&](const auto& record) -> Name {
            if constexpr (requires { record.name; }) return run.text(record.name);
            return {};
          }},
      event);
  return name.empty() ? "(unnamed)" : name;
}

std::string_view Placed::category() const {
  return std::visit(
      Overloaded{[](const Dispatch&) { return "kernel"; }, [](const Copy&) { return "gpu_memcpy"; },
                 [](const Fill&) { return "gpu_memset"; }, [](const Barrier&) { return "gpu_barrier"; },
                 [](const Call&) { return "cuda_runtime"; }, [](const Operator&) { return "cpu_op"; },
                 [](const PythonCall&) { return "python_function"; },
                 [](const Range&) { return "user_annotation"; },
                 [](const Allocation&) { return "cpu_instant_event"; },
                 [](const CodeObject&) { return "code_object"; }, [](const Wave&) { return "wave"; },
                 [](const WaveEvent&) { return "wave_event"; }, [](const auto&) { return "unfinished"; }},
      event);
}

void lay_out(Export& job, Viewer& viewer) { Layout(job, viewer).run(); }

}  // namespace gputap::formats
