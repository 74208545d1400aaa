#include "analysis/telemetry_totals.h"

#include <algorithm>
#include <cmath>

#include "base/system.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

double seconds(uint64_t ns) { return static_cast<double>(ns) / kSecond; }

// Several recorders on one host see the same devices, and the time that they share counts once.
class TelemetryTotals {
 public:
  void add(const Telemetry& sample, const trace::Trace& trace, uint32_t file);
  std::vector<TelemetrySummary> finish() const;

 private:
  struct Seen {
    FieldSummary field;
    trace::Interval span = trace::kNoTime;
    std::string model;
    Maybe32 gpu;
  };
  // Host, the GPU's identity or number, and field.
  using Place = std::tuple<std::string, std::string, std::string>;

  // Then by file and recorder.
  std::map<Place, std::map<std::pair<uint32_t, uint32_t>, Seen>> seen_;
};

void TelemetryTotals::add(const Telemetry& sample, const trace::Trace& trace, uint32_t file) {
  if (duration_of(sample) == 0 || !std::isfinite(sample.value)) return;
  const std::string device = !sample.gpu       ? ""
                             : sample.identity ? "=" + std::string(trace.string(sample.identity))
                                               : std::to_string(*sample.gpu);
  auto& by_recorder =
      seen_[{std::string(trace.string(sample.host)), device, std::string(trace.string(sample.name))}];
  const auto [entry, is_new] = by_recorder.try_emplace({file, sample.recorder});
  Seen& seen = entry->second;
  if (is_new) {
    seen.field.unit = trace.string(sample.unit);
    seen.field.kind = sample.kind;
    seen.field.greatest = sample.value;
    seen.model = trace.string(sample.model);
    seen.gpu = sample.gpu;
  }
  seen.span.widen({sample.begin.value, sample.end.value});
  seen.field.span_ns += duration_of(sample);
  seen.field.total += sample.value * (sample.kind == ValueKind::kAmount ? 1 : seconds(duration_of(sample)));
  seen.field.greatest = std::max(seen.field.greatest, sample.value);
}

std::vector<TelemetrySummary> TelemetryTotals::finish() const {
  std::map<std::pair<std::string, std::string>, TelemetrySummary> devices;
  for (const auto& [place, by_recorder] : seen_) {
    const auto& [host, device, name] = place;
    std::vector<const Seen*> in_order;
    for (const auto& [recorder, seen] : by_recorder) in_order.push_back(&seen);
    std::ranges::stable_sort(in_order, {}, [](const Seen* each) { return each->span.begin; });
    const Seen& first = *in_order[0];
    FieldSummary field{first.field.unit, first.field.kind, 0, 0, first.field.greatest};
    uint64_t covered = 0;
    for (const Seen* seen : in_order) {
      const auto [begin, end] = seen->span;
      const double new_share = seconds(end - std::clamp(covered, begin, end)) / seconds(end - begin);
      field.span_ns +=
          static_cast<uint64_t>(std::min(static_cast<double>(seen->field.span_ns) * new_share, 1e18));
      field.total += seen->field.total * new_share;
      field.greatest = std::max(field.greatest, seen->field.greatest);
      covered = std::max(covered, end);
    }
    const TelemetrySummary blank{host, first.gpu, first.model,
                                 device.starts_with('=') ? device.substr(1) : ""};
    devices.try_emplace({host, device}, blank).first->second.fields[name] = field;
  }
  std::vector<TelemetrySummary> all;
  all.reserve(devices.size());
  for (auto& [key, each] : devices) all.push_back(std::move(each));
  std::ranges::stable_sort(all, {}, [](const TelemetrySummary& each) {
    return std::pair(std::string_view(each.host), each.gpu.value_or(UINT32_MAX));
  });
  return all;
}

}  // namespace

double FieldSummary::mean() const { return total / seconds(span_ns); }

const FieldSummary* TelemetrySummary::find(std::string_view field) const {
  const auto found = fields.find(field);
  return found != fields.end() ? &found->second : nullptr;
}

const FieldSummary* TelemetrySummary::energy() const {
  return find(find("energy") != nullptr ? "energy" : "power");
}

std::optional<double> TelemetrySummary::peak(std::string_view field) const {
  return find(field) != nullptr ? std::optional(find(field)->greatest) : std::nullopt;
}

std::optional<uint64_t> TelemetrySummary::throttled_ns() const {
  const FieldSummary* throttled = find("throttled");
  if (throttled == nullptr) return {};
  return static_cast<uint64_t>(std::clamp(throttled->total * kSecond, 0.0, 1e18));
}

std::optional<double> job_energy(const std::vector<TelemetrySummary>& all) {
  const bool knows_use = std::ranges::any_of(all, &TelemetrySummary::is_used);
  std::optional<double> joules;
  for (const TelemetrySummary& each : all) {
    if (!each.gpu || (knows_use && !each.is_used)) continue;
    if (each.energy() == nullptr) return {};
    joules = joules.value_or(0) + each.energy()->total;
  }
  return joules;
}

std::vector<TelemetrySummary> summarise_telemetry(const trace::Trace& trace) {
  TelemetryTotals totals;
  trace::scan_by_file<Telemetry>(
      trace, [&](const Telemetry& sample, uint32_t file) { totals.add(sample, trace, file); });
  return totals.finish();
}

}  // namespace gputap::analysis
