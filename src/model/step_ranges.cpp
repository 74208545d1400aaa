#include "model/step_ranges.h"

#include <algorithm>
#include <array>
#include <queue>
#include <tuple>

#include "base/overloaded.h"
#include "base/words.h"
#include "model/frame_roles.h"
#include "model/inference.h"
#include "model/step_words.h"
#include "trace/name_ids.h"

namespace gputap::model::step_rules {
namespace {

constexpr std::array<std::string_view, 8> kLibraryDomains{"CCCL",   "NCCL",  "RCCL",     "TSL",
                                                          "cuBLAS", "cuDNN", "cuBLASLt", "TensorRT"};

// XLA's range around a whole jitted function, which bears the user's name for it.
bool is_jitted_function(std::string_view name) { return name.starts_with("XlaModule:"); }

Family family_named(std::string_view name) {
  const Words words(name);
  const bool is_library = contains(name, ":#") || contains(name, "op_id = ") || name.starts_with("aten::") ||
                          name.starts_with("autograd::") || name.starts_with("nccl") ||
                          is_pytorchs_range(name);
  const bool is_recorded_update = role_of_range(name) == FrameRole::kUpdates;
  const bool is_other = words.name_layer || words.name_epoch || words.name_optimizer ||
                        words.name_compilation || (words.name_evaluation && !words.name_step);
  return {.name = std::string(name),
          .may_be_step = !is_other && (is_jitted_function(name) ? words.name_step : !is_library),
          .is_named_step = words.name_step,
          .is_optimizer = is_recorded_update || (!is_library && words.name_optimizer && words.name_step),
          .is_recorded_update = is_recorded_update};
}

bool is_whole(const Range& range) { return range.begin && range.end && range.kind != RangeKind::kMark; }

// Times that were rounded one by one can put a range's start just before the end of the one that it follows.
bool follows(trace::Interval time, uint64_t earlier_end) {
  constexpr uint64_t kRoundingNs = 1000;
  return time.begin >= earlier_end ||
         (earlier_end - time.begin <= kRoundingNs && time.end > earlier_end + kRoundingNs);
}

// Of those that overlap, as on several threads, the first counts.
void add_span(ProcessSteps& steps, const auto& record) {
  const uint64_t last_end = steps.spans.empty() ? 0 : steps.spans.back().end;
  if (follows({record.begin.value, end_of(record)}, last_end))
    steps.spans.push_back({std::max(record.begin.value, last_end), end_of(record)});
}

// How the spans of one family lie among the launches of one process. Launches are told by their number.
struct Tally {
  const Family* family = nullptr;
  uint32_t first_name = 0;
  bool is_numbered = false;
  bool has_first_number_again = false;
  uint64_t count = 0;
  uint64_t overlapping = 0;
  uint64_t with_launches = 0;
  // Those that the next follows with no more launches between than they held, and with a quarter of that.
  uint64_t followed_soon = 0;
  uint64_t followed_closely = 0;
  uint64_t inside = 0;
  Pace at_first_begin;
  uint64_t last_begin = 0;
  Pace at_last_end;
  uint64_t open_until = 0;
};

// Of one process.
class Census {
 public:
  void add(Deed deed, uint64_t time) {
    close_until(time);
    pace_.add(deed);
  }

  void add(const Family& family, uint32_t name, trace::Interval time) {
    close_until(time.begin);
    const auto [place, is_new] = places_.try_emplace(&family, tallies_.size());
    if (is_new) tallies_.push_back({.family = &family, .first_name = name, .at_first_begin = pace_});
    Tally& tally = tallies_[place->second];
    if (!follows(time, tally.open_until)) {
      ++tally.overlapping;
      return;
    }
    close_until(tally.open_until);
    tally.has_first_number_again |= tally.is_numbered && name == tally.first_name;
    tally.is_numbered |= name != tally.first_name;
    if (tally.count++ != 0) {
      const uint64_t held = tally.at_last_end.launches - tally.last_begin;
      const uint64_t between = pace_.launches - tally.at_last_end.launches;
      tally.followed_soon += between <= held ? 1 : 0;
      tally.followed_closely += 4 * between <= held ? 1 : 0;
    }
    tally.last_begin = pace_.launches;
    tally.open_until = time.end;
    open_.emplace(time.end, place->second);
  }

  bool has_launches() const { return pace_.launches != 0; }

  // Named steps first, then the outermost. Null where none divides the launches.
  const Tally* best() {
    close_until(UINT64_MAX);
    const auto rank = [&](const Tally& each) {
      return std::tuple(each.family->is_named_step && 5 * each.inside >= pace_.launches, each.inside,
                        ~each.count);
    };
    const Tally* best = nullptr;
    for (const Tally& each : tallies_) {
      if (divides(each) && (best == nullptr || rank(each) > rank(*best))) best = &each;
    }
    return best;
  }

  Partition partition_by(const Tally& tally) const {
    const bool waits = is_nearly_all(tally.at_last_end.waits - tally.at_first_begin.waits + 1, tally.count);
    // One pass of a network launches something before its layers, and something after.
    const bool may_be_layers = tally.at_first_begin.launches != 0 &&
                               tally.at_last_end.launches != pace_.launches && tally.count <= kMostLayers;
    const bool has_several_kernels = tally.inside >= 2 * tally.count;
    return {.steps{.name = tally.family->name},
            .share = static_cast<double>(tally.inside) / static_cast<double>(pace_.launches),
            // "step1" to "step3" may be the phases of each iteration.
            .is_named_step = tally.family->is_named_step && !tally.has_first_number_again,
            .stands_alone = tally.family->is_named_step || waits || (has_several_kernels && !may_be_layers)};
  }

 private:
  void close_until(uint64_t time) {
    for (; !open_.empty() && open_.top().first <= time; open_.pop()) {
      Tally& tally = tallies_[open_.top().second];
      tally.at_last_end = pace_;
      tally.inside += pace_.launches - tally.last_begin;
      tally.with_launches += pace_.launches != tally.last_begin ? 1 : 0;
    }
  }

  bool divides(const Tally& tally) const {
    const auto is_usual = [&](uint64_t followed) { return 3 * followed >= 2 * (tally.count - 1); };
    if (tally.count < 2 || 2 * tally.with_launches < tally.count) return false;
    if (tally.family->is_named_step) return is_usual(tally.followed_soon);
    return tally.count >= kLeastRepeats && !tally.is_numbered && is_usual(tally.followed_closely) &&
           2 * tally.inside >= pace_.launches && 8 * tally.overlapping <= tally.count;
  }

  Pace pace_;
  std::vector<Tally> tallies_;
  boost::unordered_flat_map<const Family*, size_t> places_;
  // When each ends, and its tally.
  using Open = std::pair<uint64_t, size_t>;
  std::priority_queue<Open, std::vector<Open>, std::greater<>> open_;
};

// `family_of(span)` is null for one that can be no step. It is called in order of time, in several passes.
template <class Span>
std::map<uint32_t, Partition> partitions_by(const Search& search, const auto& family_of,
                                            const auto& name_of) {
  ByProcess<Census> with_spans;
  {
    ByProcess<bool> searched = state_for_each<bool>(search);
    trace::scan<Span>(search.trace, search.extent(), [&](const Span& span) {
      if (searched.of(span) != nullptr && family_of(span) != nullptr) with_spans[span.process];
    });
  }
  std::map<uint32_t, Partition> found;
  ByProcess<const Family*> chosen;
  const auto add_span_to_census = [&](const Span& span) {
    Census* census = with_spans.of(span);
    const Family* family = census != nullptr ? family_of(span) : nullptr;
    if (family != nullptr) census->add(*family, name_of(span), {span.begin.value, end_of(span)});
  };
  const auto settle = [&] {
    ByProcess<Census> without_launches;
    for (auto& [process, census] : with_spans) {
      if (!census.has_launches()) {
        without_launches[process];
      } else if (const Tally* best = census.best()) {
        found[process] = census.partition_by(*best);
        chosen[process] = best->family;
      }
    }
    with_spans = std::move(without_launches);
  };
  const auto count_with = [&]<class Launcher>(std::type_identity<Launcher>, const auto& what_it_does) {
    if (with_spans.empty() || search.trace.chunks(search.file, trace::kTableId<Launcher>).empty()) return;
    const auto add_launcher = [&](const Launcher& each) {
      if (Census* census = with_spans.of(each)) census->add(what_it_does(each), each.begin.value);
    };
    trace::scan<Span, Launcher>(search.trace, search.extent(), Overloaded{add_span_to_census, add_launcher});
    settle();
  };
  count_with(std::type_identity<Call>(), [&](const Call& call) { return deed_of(search.names, call); });
  count_with(std::type_identity<Dispatch>(), [](const Dispatch& /*kernel*/) { return Deed::kLaunch; });
  count_with(std::type_identity<Copy>(), [](const Copy& /*copy*/) { return Deed::kLaunch; });
  if (found.empty()) return found;
  trace::scan<Span>(search.trace, search.extent(), [&](const Span& span) {
    const Family* const* family = chosen.of(span);
    if (family != nullptr && family_of(span) == *family) add_span(found[span.process].steps, span);
  });
  return found;
}

class PythonFamilies {
 public:
  explicit PythonFamilies(const trace::Trace& trace) : trace_(trace) {}

  // What a module calls are its layers.
  const Family* of(const PythonCall& call) {
    const std::string_view name = trace_.string(call.name);
    trace::Interval& module = outermost_modules_[{call.process, call.thread}];
    const trace::Interval time{call.begin.value, end_of(call)};
    if (time != module && module.begin <= time.begin && time.begin < module.end) return nullptr;
    const bool is_module = name.starts_with(kImportedModule);
    if (is_module) module = time;
    const auto [entry, is_new] = families_.try_emplace(call.name.id);
    if (is_new) {
      const Place place = place_of_python_call(name);
      if (is_module) entry->second = family_named(name.substr(kImportedModule.size()));
      if (place.line && !contains(place.file, "torch/")) entry->second = family_named(place.function);
    }
    return entry->second.may_be_step ? &entry->second : nullptr;
  }

 private:
  const trace::Trace& trace_;
  std::map<uint32_t, Family> families_;
  // By process and thread.
  std::map<std::pair<uint32_t, uint32_t>, trace::Interval> outermost_modules_;
};

}  // namespace

Families::Families(const trace::RangeNames& names) : names_(names) {
  boost::unordered_flat_map<std::string, uint32_t> known;
  for (trace::RangeNameId name = 0; name < names.size(); ++name) {
    const auto [entry, is_new] =
        known.try_emplace(trace::without_ids(names[name]), static_cast<uint32_t>(families_.size()));
    if (is_new) has_optimizer_ |= families_.emplace_back(family_named(entry->first)).is_optimizer;
    numbers_.push_back(entry->second);
  }
}

Found chosen_ranges(const Search& search, const trace::RangeNames& names, std::string_view name,
                    Evidence evidence) {
  Found found;
  ByProcess<bool> searched = state_for_each<bool>(search);
  trace::scan<Range>(search.trace, search.extent(), [&](const Range& range) {
    if (!is_whole(range) || !names.is_meant(range.name, name) || searched.of(range) == nullptr) return;
    const auto [entry, is_new] = found.try_emplace(range.process);
    if (is_new) entry->second = {StepSource::kRanges, evidence, std::string(name)};
    add_span(entry->second, range);
  });
  return found;
}

std::map<uint32_t, Partition> partitions_by_ranges(const Search& search, const Families& families) {
  const auto family_of = [&](const Range& range) -> const Family* {
    const Family& family = families.of(range);
    if (!family.may_be_step || !is_whole(range)) return nullptr;
    const bool is_library = range.domain && !is_jitted_function(family.name) &&
                            std::ranges::count(kLibraryDomains, search.trace.string(range.domain)) != 0;
    return is_library ? nullptr : &family;
  };
  return partitions_by<Range>(search, family_of,
                              [&](const Range& range) { return families.names().of(range.name); });
}

Found steps_by_python_calls(const Search& search) {
  PythonFamilies families(search.trace);
  std::map<uint32_t, Partition> partitions = partitions_by<PythonCall>(
      search, [&](const PythonCall& call) { return families.of(call); },
      [](const PythonCall& call) { return call.name.id; });
  Found found;
  for (auto& [process, partition] : partitions) {
    partition.steps.source = StepSource::kLaunches;
    if (partition.stands_alone && partition.share >= 0.5) found[process] = std::move(partition.steps);
  }
  return found;
}

}  // namespace gputap::model::step_rules
