#include "timeline/excerpt.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <iterator>
#include <map>

#include "base/system.h"
#include "model/peaks.h"
#include "timeline/event_tracks.h"

namespace gputap::timeline {
namespace {

// An operator's kernels lie closer together than this, and so do a wait and the launch that it holds up.
constexpr uint64_t kMargin = 20 * kMillisecond;
constexpr uint64_t kMostRows = 1'000'000;

class ExcerptReader {
 public:
  ExcerptReader(const model::Model& model, const model::Arithmetic& arithmetic, trace::Interval described)
      : model_(model),
        trace_(model.trace()),
        arithmetic_(arithmetic),
        described_(described),
        reader_(model),
        event_records_(trace_) {}

  void read(const trace::Extent& extent, std::span<const Launch> unfinished) {
    trace::scan<Dispatch, Copy, Fill, Call, Range, Operator, StreamWait, Synchronization>(
        trace_, extent, [&](const auto& record) { add(record); });
    for (const Launch& launch : unfinished) {
      if (extent.time.touches({launch.time.value, launch.time.value})) add(launch);
    }
  }

  template <DeviceWork Record>
  void add(const Record& work) {
    if (!work.begin) return;
    const model::Activity activity = reader_.describe(work);
    const uint32_t number = add_event(TrackKey::of_stream(work), work, activity);
    Queue& queue = queues_[TrackKey::of_stream(work)];
    if (!queue.work.empty() && activity.call &&
        events()[queue.work.back().event].time.end > since_start(trace_, activity.call->end_ns))
      events()[number].ahead = queue.work.back().event;
    queue.work.push_back({work.correlation, number});
    add_to_product(queue, activity, number);
    add_to_collective(activity, number);
  }

  void add(const Call& call) {
    if (!call.begin) return;
    const uint32_t number =
        add_event(TrackKey::of_thread(call, TrackKind::kCalls), call, reader_.describe(call));
    if (call.correlation != 0) calls_.try_emplace(trace::call_key(call), number);
  }

  void add(const Range& range) {
    if (range.begin) add_event(track_of(range), range, {.name = model_.names().of(range.name)});
  }

  void add(const Operator& operation) {
    if (!operation.begin) return;
    model::Activity activity{.name = model_.names().of(operation.name)};
    model_.contexts().place(operation, activity.context);
    activity.signature = model_.contexts().signature_of(operation).id;
    add_event(TrackKey::of_thread(operation, TrackKind::kOperators), operation, activity);
  }

  void add(const Launch& unfinished) {
    const uint32_t number =
        add_event({unfinished.process, TrackKind::kUnfinished}, unfinished, reader_.describe(unfinished));
    if (const auto call = calls_.find(trace::call_key(unfinished)); call != calls_.end())
      events()[number].launch = call->second;
  }

  void add(const StreamWait& wait) { stream_waits_.push_back(wait); }
  void add(const Synchronization& wait) { synchronizations_.push_back(wait); }

  Excerpt finish() {
    for (auto& [key, queue] : queues_) {
      close_product(queue);
      std::ranges::stable_sort(queue.work, {}, &Queued::correlation);
      for (const Queued& work : queue.work) {
        const auto call = calls_.find({key.process, std::get<1>(key.device()), work.correlation});
        if (call != calls_.end()) events()[work.event].launch = call->second;
      }
    }
    for (const StreamWait& wait : stream_waits_) link(wait);
    for (const Synchronization& wait : synchronizations_) link(wait);
    for (const auto& [key, members] : collectives_) link_members(members);
    return std::move(excerpt_);
  }

 private:
  struct Queued {
    uint64_t correlation = 0;
    uint32_t event = 0;
  };

  // The work so far of one call of an operator whose arithmetic is known.
  struct Product {
    model::ShapedId shaped = 0;
    trace::DeviceKey device;
    std::vector<uint32_t> events;
    uint64_t ns = 0;
    bool has_tf32 = false;
  };

  struct Queue {
    std::vector<Queued> work;
    Product product;
  };

  std::vector<Event>& events() { return excerpt_.events; }

  uint32_t add_event(const TrackKey& track, const auto& record, const model::Activity& activity) {
    const trace::Interval time = drawn_time(trace_, record);
    uint32_t about = 0;
    if (time.touches(described_)) {
      Facts facts = facts_.of(activity);
      std::ranges::move(facts_of(trace_, record), std::back_inserter(facts));
      about = intern({std::move(facts), activity.context, activity.signature, activity.signature_evidence});
    }
    events().push_back({track, since_start(trace_, time), activity.name, about, activity.step});
    return static_cast<uint32_t>(events().size() - 1);
  }

  uint32_t intern(About about) {
    std::string text;
    for (const auto& [title, value] : about.facts) text.append(title).append(value) += '\0';
    const auto [entry, is_new] = abouts_.try_emplace(
        std::tuple(std::move(text), about.context, about.signature, about.signature_evidence),
        excerpt_.abouts.size());
    if (is_new) excerpt_.abouts.push_back(std::move(about));
    return entry->second;
  }

  void add_to_collective(const model::Activity& activity, uint32_t event) {
    if (!activity.collective.sequence || activity.is_point_to_point) return;
    if (const Communicator* own = facts_.communicator_of(activity))
      collectives_[{own->name.id, own->ranks.id, *activity.collective.sequence}].push_back(event);
  }

  // They end together, so the shortest came last, whatever their hosts' clocks say.
  void link_members(const std::vector<uint32_t>& members) {
    const uint32_t last =
        std::ranges::min(members, {}, [&](uint32_t each) { return events()[each].time.ns(); });
    for (const uint32_t each : members) {
      if (events()[each].track.process != events()[last].track.process) events()[each].awaited = last;
    }
  }

  void add_to_product(Queue& queue, const model::Activity& activity, uint32_t event) {
    const model::SignatureId link = arithmetic_.counted(activity.signature);
    const model::ShapedId shaped = model_.signatures().shaped_of(link);
    const bool is_first = link != 0 && model_.signatures().is_first(link);
    if (is_first || shaped != queue.product.shaped) close_product(queue);
    if (is_first) queue.product = {shaped, activity.device};
    if (queue.product.shaped == 0) return;
    queue.product.events.push_back(event);
    queue.product.ns += activity.time.ns();
    queue.product.has_tf32 = queue.product.has_tf32 || model::is_tf32_kernel(model_.names()[activity.name]);
  }

  void close_product(Queue& queue) {
    const Product product = std::exchange(queue.product, {});
    if (product.ns == 0) return;
    const model::CallCost& cost = arithmetic_.cost(product.shaped);
    if (!peaks_.contains(product.device)) peaks_[product.device] = model::peaks_of(trace_, product.device);
    const model::Peaks& peaks = peaks_[product.device];
    const double rate = 1e9 * cost.flops / static_cast<double>(product.ns);
    using enum model::Precision;
    const model::Precision precision = model::precision_of(cost.dtype);
    const bool is_tf32 =
        precision == kFloat32 && peaks[kTf32] > 0 && (product.has_tf32 || rate > peaks[kFloat32]);
    const double peak = peaks[is_tf32 ? kTf32 : precision];
    for (const uint32_t event : product.events) {
      events()[event].flops_per_second = rate;
      events()[event].share_of_peak = peak > 0 ? rate / peak : 0;
    }
  }

  // Calls `visit(queue)` for those of the wait's process that it names, where it names any.
  void for_each_queue(const auto& wait, Maybe32 agent, Maybe32 number, const auto& visit) const {
    for (auto each = queues_.lower_bound({wait.process, TrackKind::kStream});
         each != queues_.end() && each->first.process == wait.process; ++each) {
      const auto [process, backend, own_agent] = each->first.device();
      if (backend == wait.backend && agent.value_or(own_agent) == own_agent &&
          (!number || *number == each->first.part))
        visit(each->second.work);
    }
  }

  void take_later(uint32_t& known, uint32_t other) {
    if (other != Event::kNone &&
        (known == Event::kNone || events()[other].time.end > events()[known].time.end))
      known = other;
  }

  // Of the work that those queues were given up to that call, what ended last.
  uint32_t last_before(const auto& wait, Maybe32 agent, Maybe32 number, uint64_t correlation, bool is_exact) {
    uint32_t last = Event::kNone;
    for_each_queue(wait, agent, number, [&](const std::vector<Queued>& work) {
      const auto after = std::ranges::upper_bound(work, correlation, {}, &Queued::correlation);
      if (after != work.begin() && (!is_exact || after[-1].correlation == correlation))
        take_later(last, after[-1].event);
    });
    return last;
  }

  // OpenCL's events are its commands.
  uint32_t work_of_event(const auto& wait) {
    if (wait.awaited == 0) return Event::kNone;
    const EventRecord* record = event_records_.find({wait.process, wait.backend, wait.awaited});
    return record != nullptr ? last_before(wait, record->agent, record->queue, record->correlation, false)
                             : last_before(wait, {}, {}, wait.awaited, true);
  }

  void link(const StreamWait& wait) {
    const uint32_t awaited = work_of_event(wait);
    for_each_queue(wait, wait.agent, wait.queue, [&](const std::vector<Queued>& work) {
      const auto next = std::ranges::lower_bound(work, wait.correlation, {}, &Queued::correlation);
      if (next != work.end() && next->event != awaited) take_later(events()[next->event].awaited, awaited);
    });
  }

  void link(const Synchronization& wait) {
    const auto call = calls_.find(trace::call_key(wait));
    if (call == calls_.end()) return;
    const uint32_t awaited = wait.scope == WaitScope::kEvent
                                 ? work_of_event(wait)
                                 : last_before(wait, wait.agent, wait.queue, wait.correlation, false);
    take_later(events()[call->second].awaited, awaited);
  }

  const model::Model& model_;
  const trace::Trace& trace_;
  const model::Arithmetic& arithmetic_;
  trace::Interval described_;
  model::ActivityReader reader_;
  CollectiveFacts facts_{trace_};
  trace::Join<EventRecord> event_records_;
  Excerpt excerpt_;
  boost::unordered_flat_map<std::tuple<std::string, model::Context, model::SignatureId, model::Evidence>,
                            uint32_t>
      abouts_;
  std::map<trace::JoinKey, uint32_t> calls_;
  std::map<TrackKey, Queue> queues_;
  std::map<trace::DeviceKey, model::Peaks> peaks_;
  // By their communicator's name and ranks, and their sequence number.
  std::map<std::tuple<uint32_t, uint32_t, uint64_t>, std::vector<uint32_t>> collectives_;
  std::vector<StreamWait> stream_waits_;
  std::vector<Synchronization> synchronizations_;
};

uint64_t rows_in(const trace::Trace& trace, const trace::Extent& extent) {
  uint64_t rows = 0;
  for (const trace::Chunk* chunk : chunks_in(trace,
                                             std::array{trace::kTableId<Dispatch>, trace::kTableId<Call>,
                                                        trace::kTableId<Operator>, trace::kTableId<Range>},
                                             extent))
    rows += chunk->rows;
  return rows;
}

// A launch may be long before its work, so the excerpt must reach from one to the other.
trace::Interval reach_of(const model::Model& model, const TrackKey& track, const trace::Extent& extent) {
  const trace::Trace& trace = model.trace();
  trace::Interval reach = extent.time;
  if (track.kind == TrackKind::kStream) {
    trace::Join<Call> calls(trace);
    trace::scan<Dispatch, Copy, Fill>(trace, extent, [&](const auto& work) {
      const Call* call = TrackKey::of_stream(work) == track ? calls.find(trace::call_key(work)) : nullptr;
      if (call != nullptr && call->begin && work.begin.value == extent.time.begin)
        reach.widen({call->begin.value, 0});
    });
  }
  if (track.kind != TrackKind::kCalls) return reach;
  std::optional<trace::JoinKey> key;
  trace::scan<Call>(trace, extent, [&](const Call& call) {
    const CallRole role = model.names().role_of(call);
    if (TrackKey::of_thread(call, track.kind) == track && call.begin.value == extent.time.begin &&
        call.result == 0 && (role == CallRole::kLaunches || role == CallRole::kCopies))
      key = trace::call_key(call);
  });
  if (!key) return reach;
  // No driver lets the host get further ahead than this. A launch into a capture has no work at all.
  constexpr int64_t kMostQueued = 100'000;
  trace::Cursor cursor(trace,
                       std::array{trace::kTableId<Dispatch>, trace::kTableId<Copy>, trace::kTableId<Fill>},
                       {{extent.time.begin, UINT64_MAX}, extent.files});
  const std::byte* row = nullptr;
  for (int64_t left = kMostQueued; left > 0 && (row = cursor.next()) != nullptr; --left) {
    trace::visit_row<Dispatch, Copy, Fill>(cursor.table(), row, [&](const auto& work) {
      if (trace::call_key(work) == *key) reach.widen({UINT64_MAX, begin_of(work)});
    });
  }
  return reach;
}

}  // namespace

Excerpt read_excerpt(const model::Model& model, const model::Arithmetic& arithmetic,
                     const trace::Extent& extent, std::span<const Launch> unfinished) {
  ExcerptReader reader(model, arithmetic, trace::kAllTime);
  reader.read(extent, unfinished);
  return reader.finish();
}

Excerpt read_around(const model::Model& model, const model::Arithmetic& arithmetic, const TrackKey& track,
                    trace::Interval time, bool is_collective) {
  const trace::Trace& trace = model.trace();
  const trace::Interval own = on_axis(trace, time);
  const trace::Interval start{own.begin, own.begin};
  trace::Extent extent{start, {trace.processes()[track.process].file}};
  if (track.kind == TrackKind::kStream || track.kind == TrackKind::kCalls ||
      track.kind == TrackKind::kUnfinished) {
    const trace::Interval reach = reach_of(model, track, extent);
    extent.time = {reach.begin - std::min(reach.begin, kMargin), std::max(reach.end, own.end) + kMargin};
    // A kernel that runs for the whole trace, or a wait as long, would bring all the others with it.
    if (rows_in(trace, extent) > kMostRows)
      extent.time = {own.begin - std::min(own.begin, kMargin), own.begin + kMargin};
  }
  const bool is_unfinished = track.kind == TrackKind::kUnfinished;
  ExcerptReader reader(model, arithmetic, start);
  reader.read(extent, is_unfinished ? trace.unfinished() : std::vector<Launch>());
  // The other members of a collective end with it.
  for (uint32_t file = 0; is_collective && file < trace.files().size(); ++file) {
    if (file == extent.files[0]) continue;
    trace::scan<Dispatch>(trace, {{own.end - std::min(own.ns(), kMargin), own.end + kMargin / 10}, {file}},
                          [&](const Dispatch& kernel) {
                            if (model.names().meaning(kernel.name).communicates) reader.add(kernel);
                          });
  }
  return reader.finish();
}

}  // namespace gputap::timeline
