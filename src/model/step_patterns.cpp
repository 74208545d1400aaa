#include "model/step_patterns.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>

#include "base/parallel.h"
#include "base/text/names.h"
#include "model/step_words.h"
#include "trace/join.h"

namespace gputap::model::step_rules {
namespace {

// No layer launches more kernels.
constexpr uint64_t kMostKernelsInLayer = 256;
// From here on, the likely pattern is followed while the rest is counted, which saves a pass.
constexpr uint64_t kFirstGuessAt = 4096;

// Two launches in a row on one queue, where they run in the order of their calls. A graph's replay is a
// pattern by itself, on a queue of its own.
struct Pattern {
  auto operator<=>(const Pattern&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  uint64_t queue = 0;
  uint32_t first_name = 0;
  uint32_t name = 0;
};

constexpr uint64_t kQueueOfGraphs = UINT64_MAX;

struct Launched {
  // The number of its process's kernels before it.
  uint64_t position = 0;
  uint64_t begin = 0;
  trace::JoinKey call;
  uint32_t name = 0;
};

// How one pattern comes again. Distances are in launches of its queue.
struct Recurrence {
  void add(uint64_t number_in_queue, uint64_t position) {
    if (count++ == 0) first = position;
    last = position;
    const uint64_t now = number_in_queue - std::exchange(last_in_queue, number_in_queue);
    const uint64_t before = std::exchange(distance, now);
    const bool is_steady = count > 2 && 8 * (std::max(now, before) - std::min(now, before)) <= before;
    steady += is_steady ? 1 : 0;
    run = now == before ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    ++kernels;
  }

  uint64_t count = 0;
  // More than `count` where it ends in a graph.
  uint64_t kernels = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t last_in_queue = 0;
  uint64_t distance = 0;
  uint64_t steady = 0;
  // Of equal distances in a row.
  uint64_t run = 0;
  uint64_t longest_run = 0;
};

// The launches with which one pattern begins.
class Marks {
 public:
  explicit Marks(Pattern pattern) : pattern_(pattern) {}

  const Pattern& pattern() const { return pattern_; }
  std::vector<Launched>& all() { return all_; }
  // The last launch of a whole period that follows the last mark.
  const std::optional<Launched>& end() const { return end_; }

  void add(const Pattern& pattern, const Launched& first, const Launched& launch) {
    if (pattern.queue != pattern_.queue) return;
    if (pattern == pattern_) {
      const uint64_t own = first.position != launch.position ? print_of(first) : 0;
      period_ = all_.empty() ? 0 : since_mark_ - own;
      since_mark_ = own;
      all_.push_back(first);
      end_.reset();
    }
    since_mark_ += print_of(launch);
    if (since_mark_ == period_) end_ = launch;
  }

 private:
  // Equal sums stand for equal sets of launches.
  static uint64_t print_of(const Launched& launch) {
    return std::rotl((launch.name + uint64_t{1}) * 0x9e3779b97f4a7c15, 32) * 0xbf58476d1ce4e5b9;
  }

  Pattern pattern_;
  std::vector<Launched> all_;
  uint64_t since_mark_ = 0;
  uint64_t period_ = 0;
  std::optional<Launched> end_;
};

using Counted = std::pair<Pattern, const Recurrence*>;

// Picks the pattern that comes once in each step.
class PatternJudge {
 public:
  // `waits` gives the number of times that the host waited. It costs a pass, so it is asked last.
  PatternJudge(std::vector<Counted> patterns, uint64_t kernels, std::function<uint64_t()> waits)
      : patterns_(std::move(patterns)), kernels_(kernels), waits_(std::move(waits)) {
    std::ranges::sort(patterns_, {},
                      [](const Counted& each) { return std::pair(each.second->count, each.second->first); });
    for (const auto& [pattern, own] : patterns_) {
      in_long_runs_ += own->longest_run > kMostLayers ? own->kernels : 0;
      kernels_before_.push_back(kernels_before_.back() + own->kernels);
      mixed_before_.push_back(mixed_before_.back() + (pattern.first_name != pattern.name ? own->kernels : 0));
    }
  }

  std::optional<Pattern> choose(const trace::Trace& trace) const {
    std::vector<Counted> fit = patterns_;
    std::erase_if(fit, [&](const Counted& each) { return !is_period(each) || !is_no_layer(each); });
    if (fit.empty()) return std::nullopt;
    // Of two periods, the longer may be an evaluation's, or the shorter a micro-batch's.
    std::vector<Counted> deciding = fit;
    if (!are_one_period(deciding)) {
      std::erase_if(deciding, [&](const Counted& each) {
        return !Words(demangle(trace.string({each.first.name}))).name_optimizer;
      });
      if (deciding.empty() || !are_one_period(deciding)) return std::nullopt;
    }
    const uint64_t count = deciding[deciding.size() / 2].second->count;
    std::erase_if(fit, [&](const Counted& each) {
      return each.second->count + 1 < count || each.second->count > count + 1;
    });
    return std::ranges::min(fit, {}, [](const Counted& each) { return each.second->first; }).first;
  }

 private:
  static bool are_one_period(std::span<const Counted> sorted) {
    return are_alike(sorted.front().second->count, sorted.back().second->count);
  }

  size_t rarer_than(uint64_t count) const {
    const auto found = std::ranges::lower_bound(patterns_, count, {},
                                                [](const Counted& each) { return each.second->count; });
    return static_cast<size_t>(found - patterns_.begin());
  }

  static uint64_t kernels_in_period(const Recurrence& own) {
    return (own.last - own.first) / (own.count - 1);
  }

  // It comes at even distances through most of the process, and so does most of what lies between.
  bool is_period(const Counted& counted) const {
    const Recurrence& own = *counted.second;
    return own.count >= kLeastRepeats && 3 * own.steady >= 2 * (own.count - 2) &&
           2 * (own.last - own.first + kernels_in_period(own)) >= kernels_ &&
           2 * kernels_before_[rarer_than(own.count * 2 / 3)] < kernels_;
  }

  bool is_no_layer(const Counted& counted) const {
    const auto& [pattern, own] = counted;
    const bool is_graph = pattern.queue == kQueueOfGraphs || own->kernels >= 2 * own->count;
    if (is_graph && 2 * own->kernels >= kernels_) return true;
    if (pattern.first_name == pattern.name) return false;
    const bool has_layers =
        2 * (mixed_before_.back() - mixed_before_[rarer_than(4 * own->count)]) >= kernels_;
    if (has_layers || kernels_in_period(*own) > kMostKernelsInLayer) return true;
    // A wait after every launch says nothing.
    const uint64_t waits = waits_();
    return (is_nearly_all(waits, own->count) && !is_nearly_all(waits, kernels_)) ||
           (2 * in_long_runs_ >= kernels_ && own->longest_run > kMostLayers &&
            own->count > kMostLayers * waits);
  }

  // The rarest first.
  std::vector<Counted> patterns_;
  uint64_t kernels_;
  std::function<uint64_t()> waits_;
  // Kernels that come again without a break more often than layers do.
  uint64_t in_long_runs_ = 0;
  // Running sums over the patterns: of all their kernels, and of those that follow another kernel.
  std::vector<uint64_t> kernels_before_{0};
  std::vector<uint64_t> mixed_before_{0};
};

// The kernels of one process.
class Launches {
 public:
  uint64_t kernels() const { return kernels_; }

  void add(const Dispatch& kernel) {
    const Launched launch{kernels_++, kernel.begin.value, trace::call_key(kernel), kernel.name.id};
    const bool is_graph = kernel.graph_node != 0;
    const uint64_t id = is_graph ? kQueueOfGraphs : uint64_t{kernel.agent} << 32 | kernel.queue;
    Queue& queue = queues_[id];
    if (queue.latest != nullptr && kernel.correlation != 0 && launch.call == queue.last.call) {
      ++queue.latest->kernels;
      return;
    }
    const Launched& first = is_graph ? launch : queue.last;
    queue.latest = &queue.patterns[uint64_t{first.name} << 32 | launch.name];
    queue.latest->add(queue.launches++, first.position);
    if (marks) marks->add({id, first.name, launch.name}, first, launch);
    queue.last = launch;
  }

  std::optional<Pattern> choose(const trace::Trace& trace, std::function<uint64_t()> waits) const {
    std::vector<Counted> all;
    for (const auto& [id, queue] : queues_) {
      for (const auto& [names, own] : queue.patterns)
        all.emplace_back(Pattern{id, static_cast<uint32_t>(names >> 32), static_cast<uint32_t>(names)}, &own);
    }
    return PatternJudge(std::move(all), kernels_, std::move(waits)).choose(trace);
  }

  std::optional<Marks> marks;

 private:
  struct Queue {
    uint64_t launches = 0;
    Launched last;
    Recurrence* latest = nullptr;
    // By their two names.
    boost::unordered_flat_map<uint64_t, Recurrence> patterns;
  };

  uint64_t kernels_ = 0;
  boost::unordered_flat_map<uint64_t, Queue> queues_;
};

void scan_kernels(const Search& search, uint64_t until, ByProcess<Launches>& states, const auto& after_each) {
  trace::scan<Dispatch>(search.trace, {{0, until}, {search.file}}, [&](const Dispatch& kernel) {
    Launches* state = kernel.begin ? states.of(kernel) : nullptr;
    if (state == nullptr) return;
    state->add(kernel);
    after_each(*state);
  });
}

ByProcess<Pace> paces_of(const Search& search) {
  ByProcess<Pace> paces = state_for_each<Pace>(search);
  trace::scan<Call>(search.trace, search.extent(), [&](const Call& call) {
    if (Pace* pace = paces.of(call)) pace->add(deed_of(search.names, call));
  });
  return paces;
}

// Leaves each process with all the marks of its pattern, or with none. Those from before the right guess are
// read again.
void settle_marks(const Search& search, ByProcess<Launches>& states) {
  std::optional<ByProcess<Pace>> paces;
  ByProcess<Launches> again;
  uint64_t until = 0;
  for (auto& entry : states) {
    std::optional<Marks>& guessed = entry.second.marks;
    const std::optional<Pattern> pattern = entry.second.choose(search.trace, [&] {
      if (!paces) paces = paces_of(search);
      return paces->at(entry.first).waits;
    });
    if (guessed && (guessed->pattern() != pattern || guessed->all().size() < 2)) guessed.reset();
    if (!pattern) continue;
    again[entry.first].marks.emplace(*pattern);
    until = std::max(until, guessed ? guessed->all().front().begin : UINT64_MAX);
  }
  if (!again.empty()) scan_kernels(search, until, again, [](const Launches& /*state*/) {});
  for (auto& [process, read_again] : again) {
    std::optional<Marks>& marks = states.at(process).marks;
    if (!marks) {
      marks = std::move(read_again.marks);
      continue;
    }
    std::vector<Launched>& early = read_again.marks->all();
    std::erase_if(early,
                  [&](const Launched& each) { return each.position >= marks->all().front().position; });
    marks->all().insert(marks->all().begin(), early.begin(), early.end());
  }
}

// From then on a launch's `begin` is that of its call. Each may cost the decoding of a chunk.
void move_to_calls(const trace::Trace& trace, std::span<Launched> launches) {
  constexpr size_t kAtOnce = 512;
  for_each_in_parallel((launches.size() + kAtOnce - 1) / kAtOnce, [&](size_t part) {
    trace::Join<Call> calls(trace);
    for (Launched& launch :
         launches.subspan(part * kAtOnce, std::min(kAtOnce, launches.size() - part * kAtOnce))) {
      if (const Call* call = calls.find(launch.call)) launch.begin = call->begin.value;
    }
  });
}

std::vector<trace::Interval> spans_between(Marks& marks, const trace::Trace& trace) {
  std::vector<Launched>& all = marks.all();
  const size_t count = all.size();
  if (marks.end()) all.push_back(*marks.end());
  move_to_calls(trace, all);
  std::vector<Iteration> iterations;
  uint64_t begin = 0;
  uint64_t position = 0;
  const auto cut = [&](const Launched& launch, uint64_t after) {
    const uint64_t time = launch.begin + after;
    if (time <= begin) return;
    // The last is known to be whole.
    if (begin != 0)
      iterations.push_back({{begin, time}, after != 0 ? UINT32_MAX : launch.position - position});
    begin = time;
    position = launch.position;
  };
  for (size_t at = 0; at < all.size(); ++at) cut(all[at], at < count ? 0 : 1);
  return whole_iterations(iterations);
}

}  // namespace

Found steps_by_patterns(const Search& search) {
  ByProcess<Launches> states = state_for_each<Launches>(search);
  scan_kernels(search, UINT64_MAX, states, [&](Launches& state) {
    if (state.kernels() < kFirstGuessAt || (state.kernels() & (state.kernels() - 1)) != 0) return;
    const std::optional<Pattern> guess = state.choose(search.trace, [] { return 0; });
    if (guess && (!state.marks || state.marks->pattern() != guess)) state.marks.emplace(*guess);
  });
  settle_marks(search, states);
  Found found;
  for (auto& [process, state] : states) {
    if (!state.marks) continue;
    const std::string name = demangle(search.trace.string({state.marks->pattern().first_name}));
    if (std::vector<trace::Interval> spans = spans_between(*state.marks, search.trace); spans.size() >= 2)
      found[process] = {StepSource::kLaunches, Evidence::kInferred, name, std::move(spans)};
  }
  return found;
}

}  // namespace gputap::model::step_rules
