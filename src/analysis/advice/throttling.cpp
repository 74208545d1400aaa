#include "analysis/advice/throttling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "schema/gpu_identity.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

constexpr double kLeastThrottledShare = 0.1;

struct Level {
  double mean() const { return ns > 0 ? integral / ns : 0; }

  double integral = 0;
  double ns = 0;
  double greatest = 0;
};

struct WatchedGpu {
  trace::Interval working = trace::kNoTime;
  std::map<std::string_view, Level> levels;
};

}  // namespace

std::vector<Throttling> find_throttling(const replay::Graph& graph) {
  const trace::Trace& trace = graph.model().trace();
  if (trace.row_count(trace::kTableId<Telemetry>) == 0) return {};
  std::map<trace::DeviceKey, WatchedGpu> gpus;
  for (const replay::Work& work : graph.work()) {
    if (work.is_measured) gpus[work.activity.device].working.widen(work.activity.time);
  }
  trace::scan_by_file<Telemetry>(trace, [&](const Telemetry& sample, uint32_t /*file*/) {
    const std::string_view field = trace.string(sample.name);
    if ((field != "clock" && !field.starts_with("throttled")) || !std::isfinite(sample.value)) return;
    for (auto& [device, gpu] : gpus) {
      if (!is_same_gpu(trace.string(sample.identity), trace.string(trace.device(device).identity))) continue;
      Level& level = gpu.levels[field];
      level.greatest = std::max(level.greatest, sample.value);
      const uint64_t begin = std::max(sample.begin.value, gpu.working.begin);
      const auto ns =
          static_cast<double>(std::max(begin, std::min(sample.end.value, gpu.working.end)) - begin);
      level.integral += sample.value * ns;
      level.ns += ns;
    }
  });
  std::vector<Throttling> found;
  for (auto& [device, gpu] : gpus) {
    const Level& clock = gpu.levels["clock"];
    const double throttled = gpu.levels["throttled"].mean();
    // A GPU that was throttled from the first sample on never shows its full clock.
    const double full =
        std::min(std::max(clock.greatest, 1e6 * trace.device(device).clock_mhz.value_or(0)), 1e12);
    if (throttled >= kLeastThrottledShare && clock.mean() > 0 && clock.mean() < full)
      found.push_back({device, clock.mean(), full, gpu.levels["throttled_power"].mean() > throttled / 2});
  }
  return found;
}

}  // namespace gputap::analysis
