#include "analysis/overview.h"

#include <fmt/core.h>

#include "base/text/names.h"
#include "schema/compute_units.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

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
  Surveyor(const model::Model& model, const Summary& summary, trace::Interval span)
      : trace_(model.trace()), summary_(summary), begin_ns_(span.begin) {
    overview_.span_ns = std::max<uint64_t>(span.end - std::min(span.begin, span.end), 1);
    for (size_t index = 0; index < summary.inspections.size() && overview_.wave_maps.size() < kMaxWaveMaps;
         ++index) {
      if (summary.inspections[index].waves.span_ns != 0) overview_.wave_maps.push_back({index});
    }
  }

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
    for (auto& [key, curve] : curves_) overview_.curves.push_back(std::move(curve));
    return std::move(overview_);
  }

 private:
  std::string text(StringId id) const { return valid_text(trace_.string(id)); }

  std::string device_name(const trace::DeviceKey& key) const {
    const Device agent = trace_.device(key);
    return fmt::format("{} {}", name_of(agent.backend), agent.index);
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

  const trace::Trace& trace_;
  const Summary& summary_;
  uint64_t begin_ns_;
  Overview overview_;
  std::map<std::pair<std::string, std::string>, Curve> curves_;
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

Overview survey(const model::Model& model, const Summary& summary, const trace::Progress& progress) {
  const trace::Trace& trace = model.trace();
  Surveyor surveyor(model, summary, drawn_span(trace));
  trace::scan_by_file<Telemetry, CounterSample, Wave>(
      trace, [&](const auto& record, uint32_t /*file*/) { surveyor.add(record); }, progress);
  return surveyor.finish();
}

}  // namespace gputap::analysis
