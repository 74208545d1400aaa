#include "analysis/overview.h"

#include <fmt/core.h>

#include "base/text/names.h"
#include "schema/compute_units.h"
#include "trace/name_ids.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

// Together they keep a page under 10 MB.
constexpr uint64_t kMaxExactEvents = 150'000;
constexpr uint64_t kMaxLongEvents = 30'000;
constexpr size_t kMaxBins = 240'000;
constexpr size_t kMaxBinsOfLane = 32'768;
constexpr size_t kMaxLanes = 400;
constexpr size_t kMaxNames = 4096;
constexpr size_t kMaxCurves = 64;
constexpr size_t kCurvePoints = 600;
constexpr size_t kMaxWaveMaps = 8;
constexpr size_t kMaxUnits = 512;

// Calls `visit(index, overlap)` for each of `count` equal parts that the time from `begin` to `end` touches.
void for_each_part(double begin, double end, double width, size_t count, const auto& visit) {
  for (auto index = static_cast<size_t>(std::clamp(begin / width, 0.0, static_cast<double>(count)));
       index < count; ++index) {
    const double from = static_cast<double>(index) * width;
    visit(index, std::max(0.0, std::min(end, from + width) - std::max(begin, from)));
    if (from + width >= end) break;
  }
}

class Surveyor {
 public:
  Surveyor(const model::Model& model, const Summary& summary, trace::Interval span, uint64_t rows)
      : model_(model), trace_(model.trace()), summary_(summary), begin_ns_(span.begin) {
    overview_.origin_ns = span.begin - std::min(span.begin, trace_.axis().begin_ns);
    overview_.span_ns = std::max<uint64_t>(span.end - std::min(span.begin, span.end), 1);
    if (rows > kMaxExactEvents) overview_.bin_ns = overview_.span_ns / kMaxBinsOfLane + 1;
    overview_.names = {"(others)"};
    for (size_t index = 0; index < summary.inspections.size() && overview_.wave_maps.size() < kMaxWaveMaps;
         ++index) {
      if (summary.inspections[index].waves.span_ns != 0) overview_.wave_maps.push_back({index});
    }
  }

  void add(const Dispatch& kernel) { add_work(kernel, name_of_text(kernel.name, true)); }
  void add(const Copy& copy) { add_work(copy, number("copy " + std::string(name_of(copy.direction)))); }
  void add(const Fill& fill) { add_work(fill, number("fill")); }
  void add(const Range& range) { add_host(range, 0, "ranges"); }
  void add(const Operator& operation) { add_host(operation, 1, "operators"); }
  void add(const Call& call) { add_host(call, 2, "calls"); }

  void add(const Telemetry& sample) {
    const bool is_amount = sample.kind == ValueKind::kAmount;
    if (duration_of(sample) == 0) return;
    add_point(sample, sample.value * (is_amount ? 1e9 / static_cast<double>(duration_of(sample)) : 1),
              {text(sample.host) + (sample.gpu ? fmt::format(" GPU {}", *sample.gpu) : ""), text(sample.name),
               text(sample.unit) + (is_amount ? "_per_second" : "")});
  }

  void add(const CounterSample& sample) {
    if (sample.dispatch) return;
    const auto unit = summary_.counter_units.find(text(sample.name));
    add_point(sample, sample.value,
              {device_name({sample.process, sample.backend, sample.agent}), text(sample.name),
               unit != summary_.counter_units.end() ? unit->second : ""});
  }

  void add(const Wave& wave) {
    for (WaveMap& map : overview_.wave_maps) {
      const InspectionSummary& inside = summary_.inspections[map.inspection];
      const uint64_t begin = wave.begin.value - inside.waves.begin_ns;
      if (inspection_key(wave) != inspection_key(inside.record) || begin > inside.waves.span_ns) continue;
      const std::pair key(wave.shader_engine.value_or(0), wave.compute_unit);
      if (map.units.size() >= kMaxUnits && !map.units.contains(key)) continue;
      auto& unit = map.units[key];
      if (unit.first.empty())
        unit.first = compute_unit_name(wave.backend, wave.shader_engine, wave.compute_unit);
      const double width = static_cast<double>(inside.waves.span_ns) / WaveMap::kColumns;
      for_each_part(static_cast<double>(begin), static_cast<double>(begin + duration_of(wave)), width,
                    WaveMap::kColumns,
                    [&](size_t column, double ns) { unit.second[column] += static_cast<float>(ns / width); });
    }
  }

  Overview finish() {
    for (auto& [key, lane] : lanes_) {
      std::ranges::sort(lane.events, {},
                        [](const Lane::Event& event) { return std::pair(event.begin, ~event.duration); });
      overview_.lanes.push_back(std::move(lane));
    }
    for (auto& [key, curve] : curves_) overview_.curves.push_back(std::move(curve));
    return std::move(overview_);
  }

 private:
  // Process, whether it is a queue, then thread and kind or agent and queue.
  using LaneKey = std::tuple<uint32_t, bool, uint64_t, uint32_t>;

  std::string text(StringId id) const { return valid_text(trace_.string(id)); }

  uint32_t number(const std::string& name) {
    if (const auto known = name_numbers_.find(name); known != name_numbers_.end()) return known->second;
    if (overview_.names.size() >= kMaxNames) return 0;
    overview_.names.push_back(name);
    return name_numbers_[name] = static_cast<uint32_t>(overview_.names.size() - 1);
  }

  uint32_t name_of_text(StringId id, bool is_kernel) {
    if (id.id >= text_names_.size()) text_names_.resize(id.id + 1);
    Maybe32& known = text_names_[id.id];
    if (!known) {
      const std::string name = valid_text(model_.names()[model_.names().of(id)]);
      // Running numbers must not use up the room. A kernel's numbers tell it from others.
      known = number(is_kernel || 2 * overview_.names.size() < kMaxNames || name_numbers_.contains(name)
                         ? name
                         : trace::without_ids(name));
    }
    return *known;
  }

  std::string device_name(const trace::DeviceKey& key) const {
    const Device agent = trace_.device(key);
    return fmt::format("{} {}", name_of(agent.backend), agent.index);
  }

  void add_work(const auto& work, uint32_t name) {
    add_event(work, name,
              {work.process, true, static_cast<uint64_t>(work.backend) << 32 | work.agent, work.queue}, [&] {
                return fmt::format("{}, queue {}", device_name({work.process, work.backend, work.agent}),
                                   work.queue);
              });
  }

  void add_host(const auto& record, uint32_t kind, std::string_view title) {
    add_event(record, name_of_text(record.name, false), {record.process, false, record.thread, kind},
              [&] { return fmt::format("thread {}: {}", record.thread, title); });
  }

  void add_event(const auto& record, uint32_t name, const LaneKey& key, const auto& title) {
    if (!record.begin) return;
    auto lane = lanes_.find(key);
    if (lane == lanes_.end()) {
      // Threads leave room for the queues.
      if (lanes_.size() >= (std::get<1>(key) ? kMaxLanes : kMaxLanes / 2))
        return (void)++overview_.omitted_events;
      const Process process = trace_.process(record.process);
      lane = lanes_
                 .emplace(key, Lane{fmt::format("process {}{}", process.pid,
                                                process.rank ? fmt::format(", rank {}", *process.rank) : ""),
                                    title(), std::get<1>(key)})
                 .first;
      make_bins(lane->second);
    }
    const auto since_origin = [&](uint64_t time) {
      return std::min(time - std::min(time, begin_ns_), overview_.span_ns);
    };
    place(lane->second, since_origin(record.begin.value), since_origin(end_of(record)), name);
  }

  void make_bins(Lane& added) {
    if (overview_.bin_ns == 0) return;
    added.bins.resize(overview_.span_ns / overview_.bin_ns + 1);
    if (lanes_.size() * added.bins.size() <= kMaxBins) return;
    overview_.bin_ns *= 2;
    for (auto& [key, lane] : lanes_) {
      std::vector<Lane::Bin> merged(overview_.span_ns / overview_.bin_ns + 1);
      for (size_t index = 0; index < lane.bins.size(); ++index) merged[index / 2].add(lane.bins[index]);
      lane.bins = std::move(merged);
    }
  }

  void place(Lane& lane, uint64_t begin, uint64_t end, uint32_t name) {
    const uint64_t width = overview_.bin_ns;
    if (width == 0 || ((end - begin) / 2 >= width && long_events_++ < kMaxLongEvents))
      return lane.events.push_back({begin, end - begin, name});
    uint32_t count = 1;
    for_each_part(static_cast<double>(begin), static_cast<double>(end), static_cast<double>(width),
                  lane.bins.size(), [&](size_t index, double ns) {
                    lane.bins[index].add(
                        {static_cast<float>(ns), std::exchange(count, 0), name, static_cast<float>(ns) + 1});
                  });
  }

  void add_point(const auto& sample, double value, const Curve& blank) {
    const std::pair key(blank.device, blank.name);
    if (curves_.size() >= kMaxCurves && !curves_.contains(key)) return;
    std::vector<Curve::Point>& points = curves_.try_emplace(key, blank).first->second.points;
    points.resize(kCurvePoints);
    const double begin = static_cast<double>(sample.begin.value) - static_cast<double>(begin_ns_);
    for_each_part(begin, begin + static_cast<double>(duration_of(sample)),
                  static_cast<double>(overview_.span_ns) / kCurvePoints, kCurvePoints,
                  [&](size_t index, double ns) {
                    points[index] = {points[index].sum + value * ns, points[index].weight + ns};
                  });
  }

  const model::Model& model_;
  const trace::Trace& trace_;
  const Summary& summary_;
  uint64_t begin_ns_;
  Overview overview_;
  std::map<LaneKey, Lane> lanes_;
  std::map<std::pair<std::string, std::string>, Curve> curves_;
  std::unordered_map<std::string, uint32_t> name_numbers_;
  std::vector<Maybe32> text_names_;
  uint64_t long_events_ = 0;
};

// Of the events that the selection may keep.
trace::Interval drawn_span(const trace::Trace& trace) {
  trace::Interval span = trace::kNoTime;
  for (uint32_t file = 0; file < trace.files().size(); ++file) {
    for (trace::TableId table = 0; table < Events::kSize; ++table) {
      if (table == trace::kTableId<Launch> || table == trace::kTableId<LaunchEnd>) continue;
      for (const trace::Chunk& chunk : trace.chunks(file, table)) span.widen(chunk.time);
    }
  }
  const trace::TimeAxis& axis = trace.axis();
  return {std::max(std::min(span.begin, span.end), axis.begin_ns + trace.selection().from_ns),
          std::min(span.end, axis.begin_ns + std::min(trace.selection().to_ns, axis.end_ns - axis.begin_ns))};
}

}  // namespace

// Boyer and Moore's vote for a majority, by time.
void Lane::Bin::add(const Bin& other) {
  busy_ns += other.busy_ns;
  count += other.count;
  lead_ns += name == other.name ? other.lead_ns : -other.lead_ns;
  if (lead_ns < 0) std::tie(name, lead_ns) = std::pair(other.name, -lead_ns);
}

Overview survey(const model::Model& model, const Summary& summary, const trace::Progress& progress) {
  const trace::Trace& trace = model.trace();
  Surveyor surveyor(model, summary, drawn_span(trace), trace.row_count());
  trace::scan_by_file<Dispatch, Copy, Fill, Range, Operator, Call, Telemetry, CounterSample, Wave>(
      trace, [&](const auto& record, uint32_t /*file*/) { surveyor.add(record); }, progress);
  return surveyor.finish();
}

}  // namespace gputap::analysis
