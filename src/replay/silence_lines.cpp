#include "replay/silence_lines.h"

#include <algorithm>
#include <cmath>

#include "base/system.h"
#include "model/host_reader.h"

namespace gputap::replay {
namespace {

// The agent looks so often, and writes a sample only where the stack has changed.
constexpr uint64_t kSamplePeriod = 50 * kMillisecond;
constexpr uint64_t kMostHeldSamples = 256;

// Where in its silence a site was seen, from 0 to 1.
using Sightings = std::vector<std::pair<double, model::StackId>>;

void add_sightings(const model::Model& model, std::span<const HostSample> samples, trace::Interval silence,
                   uint32_t thread, Sightings& sightings) {
  const auto time_of = [](const HostSample& sample) { return sample.time.value; };
  const uint64_t period = std::max(kSamplePeriod, silence.ns() / kMostHeldSamples);
  uint64_t until = silence.end;
  for (auto sample = std::ranges::lower_bound(samples, silence.end, {}, time_of);
       sample != samples.begin() && time_of(*--sample) >= silence.begin;) {
    if (sample->thread != thread) continue;
    const model::StackId site = model.stacks().site_of(model.contexts().stack_of(*sample));
    for (uint64_t time = time_of(*sample);
         site != 0 && (time == time_of(*sample) || time + period / 2 < until); time += period)
      sightings.emplace_back(static_cast<double>(time - silence.begin) / static_cast<double>(silence.ns()),
                             site);
    until = time_of(*sample);
  }
}

// Each sighting stands for the time up to halfway to its neighbours.
std::vector<SilenceLines::Line> lines_of(Sightings sightings) {
  std::ranges::sort(sightings);
  std::vector<SilenceLines::Line> lines;
  std::map<model::StackId, size_t> places;
  double from = 0;
  for (size_t at = 0; at < sightings.size(); ++at) {
    const auto [position, site] = sightings[at];
    const double to = at + 1 < sightings.size() ? (position + sightings[at + 1].first) / 2 : 1;
    if (places.try_emplace(site, lines.size()).second) lines.push_back({site});
    lines[places[site]].share += to - std::exchange(from, to);
  }
  return lines;
}

}  // namespace

SilenceLines::SilenceLines(const model::Model& model, const Window& window, const Excerpt& excerpt) {
  if (excerpt.samples.empty()) return;
  std::map<Kind, Sightings> sightings;
  const auto add = [&](const model::Delay& silence, trace::Interval /*part*/) {
    const auto next = std::ranges::lower_bound(excerpt.calls, silence.time.end, {},
                                               [](const OwnCall& call) { return call.time.begin; });
    if (silence.kind != model::DelayKind::kSilence || next == excerpt.calls.end()) return;
    const Kind kind{next->context.stack, std::ilogb(static_cast<double>(silence.time.ns())) / 2};
    kinds_[silence.time.begin] = kind;
    add_sightings(model, excerpt.samples, silence.time, next->thread, sightings[kind]);
  };
  model::HostReader(model, window.process)
      .silences.divide({window.from, window.bounds.back()}, add, [](trace::Interval /*rest*/) {});
  for (auto& [kind, each] : sightings) {
    if (std::vector<Line> lines = lines_of(std::move(each)); lines.size() > 1)
      lines_[kind] = std::move(lines);
  }
}

std::span<const SilenceLines::Line> SilenceLines::of(uint64_t begin) const {
  const auto kind = kinds_.find(begin);
  const auto lines = kind != kinds_.end() ? lines_.find(kind->second) : lines_.end();
  return lines != lines_.end() ? lines->second : std::span<const Line>();
}

}  // namespace gputap::replay
