#include "export/layout.h"

#include <queue>

#include "base/overloaded.h"
#include "base/text/names.h"
#include "export/arrows.h"
#include "export/collective_arrows.h"
#include "import/kineto_names.h"
#include "schema/compute_units.h"
#include "trace/scan.h"

namespace gputap::formats {
namespace {

// Perfetto takes no deeper stack.
constexpr size_t kMaxDepth = 250;

// One thread or queue, with the lanes beside it.
class Lanes {
 public:
  // The innermost operator that is open.
  uint64_t operation() const { return open_.empty() ? 0 : open_.back().operation; }

  // These two say whether it fits on the first lane.
  bool nest(uint64_t begin, uint64_t end, uint64_t operation) {
    close_until(begin);
    if (!open_.empty() && open_.back().end < end) return false;
    open_.push_back({end, operation != 0 ? operation : this->operation()});
    return open_.size() <= kMaxDepth;
  }
  bool follow(uint64_t begin, uint64_t end) {
    close_until(begin);
    return open_.empty() && nest(begin, end, 0);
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

 private:
  struct Open {
    uint64_t end;
    uint64_t operation;
  };
  using FreeAt = std::pair<uint64_t, size_t>;

  void close_until(uint64_t time) {
    while (!open_.empty() && open_.back().end <= time) open_.pop_back();
  }

  std::vector<Open> open_;
  std::vector<const Track*> beside_;
  std::priority_queue<FreeAt, std::vector<FreeAt>, std::greater<>> free_at_;
};

class Layout {
 public:
  Layout(Export& job, Viewer& viewer)
      : job_(job),
        trace_(job.events.trace()),
        texts_(job.events.texts()),
        viewer_(viewer),
        tracks_(texts_, [&](const Track& track) { viewer.add_track(track); }),
        arrows_(job.events) {
    for (const Inspection& inspection : trace_.all<Inspection>())
      kernels_[inspection_key(inspection)] = inspection.kernel;
    trace::for_each_row<Allocation>(trace_, [&](const Allocation& each) {
      has_tensors_ = has_tensors_ || each.kind == MemoryKind::kTensor;
    });
  }

  void run() {
    job_.events.play_records([&](const auto& record) { add(record); });
  }

 private:
  template <class Record>
  Placed start(const Record& record) const {
    return {.event = record,
            .begin = begin_of(record),
            .end = trace_.closed_end_of(record),
            .is_instant = !HasDuration<Record>};
  }

  template <class Record>
  requires TypeList<Call, Range, Operator, PythonCall>::kContains<Record>
  void add(const Record& record) {
    Placed placed = start(record);
    const Track& thread = tracks_.thread(record.process, record.thread);
    Lanes& lanes = lanes_[thread.id];
    bool may_nest = true;
    if constexpr (std::is_same_v<Record, Operator>) placed.operation = record.id;
    if constexpr (std::is_same_v<Record, Range>) {
      placed.is_instant = record.kind == RangeKind::kMark;
      // These need not nest, and would push out what does.
      may_nest = record.kind != RangeKind::kStartStop;
    }
    const bool fits = may_nest && lanes.nest(placed.begin, placed.end, placed.operation);
    placed.track = fits ? &thread : &lanes.put_beside(thread, placed.begin, placed.end, tracks_);
    if (placed.operation == 0) placed.operation = lanes.operation();
    if constexpr (std::is_same_v<Record, Call>) arrows_.start(record, placed);
    viewer_.add(placed);
  }

  template <class Record>
  requires TypeList<Dispatch, Copy, Fill, Barrier>::kContains<Record>
  void add(const Record& record) {
    if (!record.begin) return viewer_.add_untimed(record, job_);
    Placed placed = start(record);
    const trace::DeviceKey device{record.process, record.backend, record.agent};
    const Track& queue = tracks_.queue(device, record.queue);
    Lanes& lanes = lanes_[queue.id];
    placed.track = lanes.follow(placed.begin, placed.end)
                       ? &queue
                       : &lanes.put_beside(queue, placed.begin, placed.end, tracks_);
    arrows_.end(trace::call_key(record), placed);
    if constexpr (std::is_same_v<Record, Dispatch>) placed.collectives = collectives_.of(record);
    viewer_.add(placed);

    for (const Counter& counter : job_.events.counters()) {
      const Track& track =
          tracks_.named(tracks_.device(device), Track::Kind::kCounter, texts_.text(counter.name));
      viewer_.add_sample(track, placed.begin, counter.value);
      viewer_.add_sample(track, placed.end, 0);
    }
  }

  void add(const Allocation& allocation) {
    const bool is_tensor = allocation.kind == MemoryKind::kTensor;
    add_instant(allocation, is_tensor ? "tensors" : "allocations", has_tensors_ && !is_tensor);
    if (allocation.action == MemoryAction::kFail) return;
    const auto counter = [&](const char* what) {
      const Track& owner = allocation.agent
                               ? tracks_.device({allocation.process, allocation.backend, *allocation.agent})
                               : tracks_.process(allocation.process);
      return &tracks_.named(owner, Track::Kind::kCounter, std::string(name_of(allocation.kind)) + what);
    };
    const bool is_free = allocation.action == MemoryAction::kFree;
    Block block{nullptr, static_cast<double>(allocation.bytes.value_or(0))};
    const auto key = std::pair(allocation.process, allocation.address);
    // The driver's free need not say its size or its device.
    if (is_tensor || allocation.total_bytes || !is_free) {
      block.track = counter(" memory allocated");
      if (!is_tensor && !allocation.total_bytes) blocks_[key] = block;
    } else if (const auto known = blocks_.extract(key)) {
      block = known.mapped();
    } else {
      return;
    }
    double& total = allocated_[block.track->id];
    total = allocation.total_bytes ? static_cast<double>(*allocation.total_bytes)
                                   : std::max(total + (is_free ? -block.bytes : block.bytes), 0.0);
    viewer_.add_sample(*block.track, allocation.time.value, total);
    if (allocation.reserved_bytes)
      viewer_.add_sample(*counter(" memory reserved"), allocation.time.value,
                         static_cast<double>(*allocation.reserved_bytes));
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
    viewer_.add_sample(tracks_.named(device, Track::Kind::kCounter, unit + texts_.text(sample.name)),
                       sample.begin.value, sample.value);
  }

  // An amount is shown as its rate.
  void add(const Telemetry& sample) {
    if (!viewer_.has_samples() || duration_of(sample) == 0) return job_.leave_out(sample);
    const bool is_amount = sample.kind == ValueKind::kAmount;
    const std::string unit = texts_.text(sample.unit) + (is_amount ? "/s" : "");
    const Track& track =
        tracks_.curve(sample, texts_.text(sample.name) + (unit.empty() ? "" : " (" + unit + ")"));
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
    placed.track = lanes.follow(placed.begin, placed.end)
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
  requires TypeList<EventRecord, StreamWait, Synchronization, Collective, BlockedCollective,
                    Overhead>::kContains<Record>
  void add(const Record& /*undrawn*/) {}

  void add_instant(const auto& record, std::string_view track, bool may_hold_tensors = false) {
    Placed placed = start(record);
    placed.may_hold_tensors = may_hold_tensors;
    placed.track = &tracks_.named(tracks_.process(record.process), Track::Kind::kOther, track);
    viewer_.add(placed);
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
  const trace::Trace& trace_;
  tables::Texts& texts_;
  Viewer& viewer_;
  Tracks tracks_;
  std::map<uint32_t, Lanes> lanes_;
  Arrows arrows_;
  CollectiveArrows collectives_{trace_};
  bool has_tensors_ = false;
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

std::string_view Placed::name(tables::Texts& texts) const {
  using Name = std::string_view;
  const Name name =
      std::visit(Overloaded{[&](const Dispatch& dispatch) -> Name { return texts.demangled(dispatch.name); },
                            [&](const Launch& launch) -> Name { return texts.demangled(launch.name); },
                            [&](const Copy& copy) {
                              return copy.name ? texts.text(copy.name) : kineto_name_of(copy.direction);
                            },
                            [](const Fill&) -> Name { return "Memset (Device)"; },
                            [](const Barrier&) -> Name { return "Barrier"; },
                            [&](const Allocation& allocation) {
                              return may_hold_tensors                           ? kDriverMemory
                                     : allocation.action == MemoryAction::kFail ? kKinetoOutOfMemory
                                                                                : kKinetoMemory;
                            },
                            [](const CodeObject& code) { return name_of(code.action); },
                            [&](const Wave&) -> Name { return texts.demangled(kernel); },
                            [](const WaveEvent& step) { return name_of(step.kind); },
                            [&](const auto& record) -> Name {
                              if constexpr (requires { record.name; }) return texts.text(record.name);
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
