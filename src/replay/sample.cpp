#include "replay/sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>

#include "trace/slice.h"

namespace gputap::replay {
namespace {

using model::StepId;
using trace::Interval;
using trace::kTableId;

constexpr size_t kMostPassages = 64;
// Over which a sample is spread, where it has room for them.
constexpr size_t kPassages = 4;
constexpr size_t kLeastRanks = 8;
constexpr size_t kLeastStepsToSpareOne = 8;
constexpr std::array kWorkTables{kTableId<Dispatch>, kTableId<Copy>, kTableId<Fill>};

// How one process's events lie in time, as far as the index tells.
class Density {
 public:
  Density(const trace::Trace& trace, uint32_t process) {
    add(trace, process, kTableId<Call>);
    const size_t calls = spans_.size();
    for (const trace::TableId table : kWorkTables) add(trace, process, table);
    // Work goes with its call, which can be far earlier.
    if (calls == 0) return;
    const double all = total();
    spans_.resize(calls);
    const double scale = all / total();
    for (auto& [time, rows] : spans_) rows *= scale;
  }

  double total() const { return in(trace::kAllTime); }

  double in(Interval time) const {
    double sum = 0;
    for (const auto& [span, rows] : spans_) {
      if (!span.touches(time)) continue;
      sum += rows * (static_cast<double>(span.shared_ns(time)) + 1) / (static_cast<double>(span.ns()) + 1);
    }
    return sum;
  }

  // The time by which that many events have followed the start of `time`.
  uint64_t after(Interval time, double events) const {
    for (const uint64_t from = time.begin; time.begin < time.end;) {
      const uint64_t middle = std::midpoint(time.begin, time.end);
      if (in({from, middle}) < events) {
        time.begin = middle + 1;
      } else {
        time.end = middle;
      }
    }
    return time.end;
  }

 private:
  void add(const trace::Trace& trace, uint32_t process, trace::TableId table) {
    for (const trace::Chunk& chunk : trace.chunks(trace.processes()[process].file, table)) {
      const auto own =
          std::ranges::count(chunk.ids, process, [](const auto& ids) { return ids.low.process; });
      if (own != 0 && chunk.rows != 0)
        spans_.emplace_back(chunk.time,
                            chunk.rows * static_cast<double>(own) / static_cast<double>(chunk.ids.size()));
    }
  }

  std::vector<std::pair<Interval, double>> spans_;
};

size_t at_least_one(double count) { return static_cast<size_t>(std::clamp(count, 1.0, 1e15)); }

// The middles of `count` equal parts.
template <class Item>
std::vector<Item> evenly(std::vector<Item> items, size_t count) {
  if (items.size() <= count) return items;
  std::vector<Item> chosen;
  chosen.reserve(count);
  for (size_t part = 0; part < count; ++part)
    chosen.push_back(std::move(items[(2 * part + 1) * items.size() / (2 * count)]));
  return chosen;
}

std::vector<Subject> some_ranks(std::vector<Subject> subjects, size_t count,
                                std::span<const uint32_t> needed) {
  const auto others = std::ranges::stable_partition(
      subjects, [&](const Subject& each) { return std::ranges::find(needed, each.process) != needed.end(); });
  const size_t kept = subjects.size() - others.size();
  std::vector<Subject> chosen =
      evenly<Subject>({std::move_iterator(others.begin()), std::move_iterator(others.end())},
                      std::max(count, kept + 1) - kept);
  subjects.resize(kept);
  std::ranges::move(chosen, std::back_inserter(subjects));
  std::ranges::sort(subjects, {}, &Subject::process);
  return subjects;
}

// Spread over the events of `time`, with about `events` in all.
std::vector<Interval> parts_of(const Density& density, Interval time, double events) {
  const double all = density.in(time);
  std::vector<Interval> parts;
  parts.reserve(kPassages);
  for (size_t part = 0; part < kPassages; ++part) {
    const double before = ((static_cast<double>(part) + 0.5) * all - events / 2) / kPassages;
    parts.push_back({density.after(time, before), density.after(time, before + events / kPassages)});
  }
  return parts;
}

void add_parts(Sample& sample, std::span<const Subject> subjects, std::span<const Interval> parts) {
  for (const Interval& part : parts) {
    std::vector<Window>& passage = sample.passages.emplace_back();
    for (const Subject& each : subjects)
      passage.push_back({each.process, part.begin, {part.begin, part.end}});
  }
}

Interval time_of_steps(const model::Model& model, uint32_t process, StepId first, StepId last) {
  return {model.steps(process).spans[first - 1].begin, model.steps(process).spans[last - 1].end};
}

// Those that are steady on all ranks, if any are.
std::vector<StepId> common_steps(const Subject& main, std::span<const Subject> subjects) {
  std::vector<StepId> common = main.steady;
  for (const Subject& each : subjects) {
    std::vector<StepId> both;
    std::ranges::set_intersection(common, each.steady, std::back_inserter(both));
    if (2 * both.size() >= common.size()) common = std::move(both);
  }
  return common;
}

struct StepRun {
  StepId first = 0;
  StepId last = 0;
};

std::vector<StepRun> runs_of(const model::Model& model, uint32_t process, std::span<const StepId> steps,
                             size_t longest) {
  std::vector<StepRun> runs;
  for (const StepId step : steps) {
    if (runs.empty() || runs.back().last + 1 != step || !model.follows_step(process, step) ||
        step - runs.back().first >= longest)
      runs.push_back({step, step});
    runs.back().last = step;
  }
  return runs;
}

// One from each of `count` equal parts, such that their steps' mean is near that of all.
std::vector<StepRun> typical_runs(const Subject& main, const std::vector<StepRun>& runs, size_t count) {
  std::vector<StepRun> chosen = evenly(runs, count);
  const auto excess_of = [&](const StepRun& run) {
    const auto first =
        main.durations_ns.begin() + (std::ranges::lower_bound(main.steady, run.first) - main.steady.begin());
    const StepId steps = run.last - run.first + 1;
    return std::accumulate(first, first + steps, 0.0) - steps * main.step_ns;
  };
  double excess_ns = 0;
  double steps = 0;
  for (const StepRun& run : chosen) {
    excess_ns += excess_of(run);
    steps += run.last - run.first + 1;
  }
  const double enough_ns = steps * main.step_ns / 200;
  for (size_t turn = 0; runs.size() > count && turn < 2 * count; ++turn) {
    const size_t part = turn % count;
    for (size_t at = part * runs.size() / count;
         at < (part + 1) * runs.size() / count && std::abs(excess_ns) > enough_ns; ++at) {
      const double other_ns = excess_ns - excess_of(chosen[part]) + excess_of(runs[at]);
      if (std::abs(other_ns) >= std::abs(excess_ns)) continue;
      excess_ns = other_ns;
      chosen[part] = runs[at];
    }
  }
  return chosen;
}

void add_window(const model::Model& model, uint32_t process, StepRun run, bool has_lead_in,
                std::vector<Window>& passage) {
  const std::vector<Interval>& spans = model.steps(process).spans;
  if (run.last > spans.size()) return;
  const bool follows = model.follows_step(process, run.first);
  const uint64_t begin = follows ? spans[run.first - 2].end : spans[run.first - 1].begin;
  Window window{process, follows && has_lead_in ? spans[run.first - 2].begin : begin, {begin}, run.first};
  for (StepId step = run.first; step <= run.last; ++step) {
    if (step != run.first && !model.follows_step(process, step)) return;
    window.bounds.push_back(spans[step - 1].end);
  }
  passage.push_back(std::move(window));
}

std::map<uint32_t, Interval> times_of_work(const trace::Trace& trace) {
  const Interval slice = trace.slice() != nullptr ? trace.slice()->window() : trace::kAllTime;
  std::map<uint32_t, Interval> times;
  for (uint32_t file = 0; file < trace.files().size(); ++file) {
    for (const trace::TableId table : kWorkTables) {
      for (const trace::Chunk& chunk : trace.chunks(file, table)) {
        if (chunk.time.end == 0 || !chunk.time.touches(slice)) continue;
        const Interval time{std::max(chunk.time.begin != 0 ? chunk.time.begin : chunk.time.end, slice.begin),
                            std::min(chunk.time.end, slice.end)};
        for (const trace::IdRange& ids : chunk.ids)
          times.try_emplace(ids.low.process, time).first->second.widen(time);
      }
    }
  }
  return times;
}

}  // namespace

Sample sample_steps(const model::Model& model, std::vector<Subject> subjects, const SampleOptions& options) {
  if (subjects.empty()) return {};
  const Subject main =
      *std::ranges::max_element(subjects, {}, [](const Subject& each) { return each.steady.size(); });
  Sample sample{.is_of_steps = true, .steady_steps = main.steady.size(), .subjects = subjects.size()};
  const auto events = static_cast<double>(options.events);
  const Density density(model.trace(), main.process);
  const Interval time = time_of_steps(model, main.process, main.steady.front(), main.steady.back());
  const double step_events = std::max(density.in(time) / static_cast<double>(main.steady.size()), 1.0);

  // Steps come before ranks, but a few ranks are worth some more memory.
  const double room = events / step_events;
  subjects = some_ranks(std::move(subjects),
                        at_least_one(std::max({2.0, std::min<double>(kLeastRanks, 2 * room), room / 6})),
                        options.needed);
  const auto ranks = static_cast<double>(subjects.size());
  if (room < 1) {
    sample.stands_for_ns = main.step_ns;
    add_parts(sample, subjects, parts_of(density, time, events / ranks));
    return sample;
  }
  const size_t affordable = std::max<size_t>(at_least_one(room / ranks), 2);
  std::vector<StepId> steps = common_steps(main, subjects);
  // The very first fills the queues, as no later one has to. It only leads in, where the mean stays as it is.
  if (steps.size() >= kLeastStepsToSpareOne && steps[0] == 1 &&
      std::abs(main.durations_ns[0] - main.step_ns) <= main.step_ns * static_cast<double>(steps.size()) / 100)
    steps.erase(steps.begin());
  const bool all_fit = steps.size() <= affordable;
  const size_t longest =
      all_fit ? steps.size() : affordable / std::clamp<size_t>(affordable / 8, 1, kPassages) - 1;
  const std::vector<StepRun> runs = runs_of(model, main.process, steps, longest);
  const size_t count =
      all_fit ? runs.size() : std::max<size_t>(affordable * runs.size() / (steps.size() + runs.size()), 1);
  for (const StepRun& run : typical_runs(main, runs, std::min(count, kMostPassages))) {
    // A first step can hold a whole search for the best kernels.
    const bool has_lead_in =
        run.first > 1 && density.in(time_of_steps(model, main.process, run.first - 1, run.first - 1)) <=
                             std::max(events / ranks / 2, 2 * step_events);
    std::vector<Window>& passage = sample.passages.emplace_back();
    for (const Subject& each : subjects) {
      if (std::ranges::binary_search(each.steady, run.last))
        add_window(model, each.process, run, has_lead_in, passage);
    }
  }
  return sample;
}

Sample sample_trace(const model::Model& model, const SampleOptions& options) {
  const trace::Trace& trace = model.trace();
  const std::map<uint32_t, Interval> times = times_of_work(trace);
  if (times.empty()) return {};
  std::vector<Subject> subjects;
  subjects.reserve(times.size());
  for (const auto& [process, time] : times) subjects.push_back({process});
  Sample sample{.subjects = subjects.size()};
  const auto [main, span] =
      *std::ranges::max_element(times, {}, [](const auto& each) { return each.second.ns(); });
  const Density density(trace, main);
  const auto events = static_cast<double>(options.events);
  const double room = events / std::max(density.total(), 1.0);
  subjects =
      some_ranks(std::move(subjects), at_least_one(std::max<double>(kLeastRanks, room)), options.needed);
  const auto ranks = static_cast<double>(subjects.size());
  const trace::Windows& windows = trace.processes()[main].windows;
  const auto recorded_ns = static_cast<double>(windows.totals(span.begin, span.end).of(Coverage::kRecorded));

  // A window of recording begins with the pause before it, in which nothing was launched.
  std::vector<Interval> parts;
  for (uint64_t begin = 0; begin != UINT64_MAX; begin = parts.back().end)
    parts.push_back({begin, windows.end_of(parts.size())});
  if (2 * room < ranks || parts.size() > kMostPassages) {
    sample.stands_for_ns = recorded_ns;
    parts = 2 * room < ranks ? parts_of(density, {0, span.end}, events / ranks)
                             : evenly(std::move(parts), kMostPassages);
    for (Interval& part : parts) {
      const bool begins_in_pause = !windows.is_recorded(part.begin, part.begin + 1);
      part.end =
          std::min(part.end, windows.end_of(windows.number_at(part.begin) + (begins_in_pause ? 1 : 0)));
    }
  }
  add_parts(sample, subjects, parts);
  return sample;
}

}  // namespace gputap::replay
