#include "analysis/wave_figures.h"

#include <algorithm>
#include <map>

namespace gputap::analysis {
namespace {

// When a count rises and falls. At one instant it falls first.
class Level {
 public:
  void add(uint64_t begin, uint64_t end) { changes_.insert(changes_.end(), {{begin, 1}, {end, -1}}); }

  // Calls `visit(from, to, count)` for each stretch in which the count stays the same.
  void walk(const auto& visit) {
    std::sort(changes_.begin(), changes_.end());
    int64_t count = 0;
    for (size_t at = 0; at + 1 < changes_.size(); ++at) {
      count += changes_[at].second;
      if (changes_[at].first != changes_[at + 1].first)
        visit(changes_[at].first, changes_[at + 1].first, static_cast<uint64_t>(count));
    }
  }

 private:
  std::vector<std::pair<uint64_t, int>> changes_;
};

void add_occupancy(const std::vector<WaveSpan>& waves, WaveFigures& figures) {
  Level resident;
  for (const WaveSpan& wave : waves) resident.add(wave.begin - figures.begin_ns, wave.end - figures.begin_ns);
  figures.occupancy.resize(WaveFigures::kSteps);
  const double steps_per_ns =
      WaveFigures::kSteps / static_cast<double>(std::max<uint64_t>(figures.span_ns, 1));
  resident.walk([&](uint64_t from, uint64_t to, uint64_t count) {
    figures.peak_waves = std::max(figures.peak_waves, count);
    const double first = static_cast<double>(from) * steps_per_ns;
    const double last = static_cast<double>(to) * steps_per_ns;
    for (auto step = static_cast<size_t>(first);
         step < WaveFigures::kSteps && static_cast<double>(step) < last; ++step) {
      const auto start = static_cast<double>(step);
      figures.occupancy[step] +=
          static_cast<double>(count) * (std::min(last, start + 1) - std::max(first, start));
    }
  });
  for (const double count : figures.occupancy) figures.mean_waves += count / WaveFigures::kSteps;
}

// `waves` is in order of begin.
void add_units(const std::vector<WaveSpan>& waves, Maybe32 compute_units, WaveFigures& figures) {
  struct Unit {
    UnitUse use;
    uint64_t busy_until = 0;
  };
  std::map<std::pair<uint32_t, uint32_t>, Unit> units;
  Level busy;
  for (const WaveSpan& wave : waves) {
    auto& [use, busy_until] = units
                                  .try_emplace({*wave.shader_engine, wave.compute_unit},
                                               Unit{{wave.shader_engine, wave.compute_unit}})
                                  .first->second;
    ++use.waves;
    if (const uint64_t from = std::max(wave.begin, busy_until); from < wave.end) {
      busy.add(from, wave.end);
      use.busy_ns += wave.end - from;
      busy_until = wave.end;
    }
  }
  for (const auto& [place, unit] : units) figures.units.push_back(unit.use);
  std::stable_sort(figures.units.begin(), figures.units.end(),
                   [](const UnitUse& a, const UnitUse& b) { return a.busy_ns > b.busy_ns; });
  figures.unit_count = std::max<uint64_t>(compute_units.value_or(0), units.size());
  figures.tail_ns = figures.span_ns;
  busy.walk([&](uint64_t /*from*/, uint64_t to, uint64_t count) {
    if (2 * count >= figures.unit_count) figures.tail_ns = figures.begin_ns + figures.span_ns - to;
  });
}

void add_groups(std::vector<WaveSpan> waves, WaveFigures& figures) {
  std::sort(waves.begin(), waves.end(),
            [](const WaveSpan& a, const WaveSpan& b) { return a.group < b.group; });
  std::vector<WaveSpan> groups;
  for (const WaveSpan& wave : waves) {
    if (groups.empty() || groups.back().group != wave.group) groups.push_back(wave);
    groups.back().begin = std::min(groups.back().begin, wave.begin);
    groups.back().end = std::max(groups.back().end, wave.end);
  }
  uint64_t first_end = UINT64_MAX;
  for (const WaveSpan& group : groups) first_end = std::min(first_end, group.end);
  // Those that only just reach into it are not what it waits for.
  const uint64_t middle_of_tail = figures.begin_ns + figures.span_ns - figures.tail_ns / 2;
  uint64_t late_groups = 0;
  for (const WaveSpan& group : groups) {
    if (group.end <= middle_of_tail) continue;
    ++figures.tail_groups;
    late_groups += group.begin >= first_end ? 1 : 0;
  }
  figures.has_late_tail = 2 * late_groups > figures.tail_groups;
  std::sort(groups.begin(), groups.end(), [](const WaveSpan& a, const WaveSpan& b) {
    return std::pair(a.end - a.begin, b.group) > std::pair(b.end - b.begin, a.group);
  });
  figures.median_group_ns = groups[groups.size() / 2].end - groups[groups.size() / 2].begin;
  figures.slowest_groups.assign(groups.begin(), groups.begin() + static_cast<ptrdiff_t>(std::min(
                                                                     groups.size(), WaveFigures::kSlowest)));
}

}  // namespace

double WaveFigures::imbalance() const {
  double total = 0;
  for (const UnitUse& unit : units) total += static_cast<double>(unit.busy_ns);
  return total != 0 ? static_cast<double>(units[0].busy_ns) * static_cast<double>(unit_count) / total : 1;
}

WaveFigures figures_of(std::vector<WaveSpan> waves, Maybe32 compute_units) {
  WaveFigures figures{.waves = waves.size()};
  if (waves.empty()) return figures;
  std::sort(waves.begin(), waves.end(),
            [](const WaveSpan& a, const WaveSpan& b) { return a.begin < b.begin; });
  figures.begin_ns = waves[0].begin;
  for (const WaveSpan& wave : waves) figures.span_ns = std::max(figures.span_ns, wave.end - figures.begin_ns);
  add_occupancy(waves, figures);
  add_units(waves, compute_units, figures);
  add_groups(std::move(waves), figures);
  return figures;
}

}  // namespace gputap::analysis
