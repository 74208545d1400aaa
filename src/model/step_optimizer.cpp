#include "model/step_optimizer.h"

#include <algorithm>
#include <set>

#include "base/overloaded.h"
#include "model/operator_calls.h"

namespace gputap::model::step_rules {
namespace {

// The site of its step, or the family of its range.
using OptimizerId = std::pair<uint32_t, const Family*>;

// A time on the host, with the launches and the calls of backward passes before it.
struct Moment {
  uint64_t time = 0;
  uint64_t launches = 0;
  uint64_t backwards = 0;
};

struct Update {
  // As where the optimizer calls a closure.
  bool holds_backward() const { return end.backwards != begin.backwards; }

  OptimizerId optimizer;
  uint32_t thread = 0;
  Moment begin;
  Moment end;
  // Of PyTorch's range around its latest call, or 0.
  uint64_t range_end = 0;
};

// Of one process.
class Updates {
 public:
  void open_range(const Family& family, const Range& range) {
    if (range.begin.value < range_end_) return;
    range_ = &family;
    range_end_ = end_of(range);
  }

  void add(const Call& call, Deed deed, const CallSites* sites) {
    const Moment now{call.begin.value, launches_, backwards_};
    launches_ += is_launch(deed) ? 1 : 0;
    const OptimizerId optimizer = optimizer_of(call, sites);
    backwards_ += sites != nullptr && sites->inherited(sites->of(call)).is_backward ? 1 : 0;
    if (optimizer == OptimizerId()) return add_other(call, deed, now);
    const uint64_t range_end = now.time < range_end_ && range_->is_recorded_update ? range_end_ : 0;
    if (!is_updating_ || updates_.back().optimizer != optimizer ||
        (updates_.back().holds_backward() && range_end != 0 && range_end != updates_.back().range_end)) {
      has_second_step_ended_ |= !updates_.empty() && updates_[0].optimizer == optimizer;
      updates_.push_back({optimizer, call.thread, now});
    }
    is_updating_ = true;
    Update& update = updates_.back();
    update.end = {now.time + 1, launches_, backwards_};
    update.range_end = std::max(update.range_end, range_end);
    graphs_since_update_ = 0;
  }

  std::vector<trace::Interval> spans() {
    keep_one_optimizer_at_a_time();
    // The updates were a warm-up, and a graph that holds them was replayed.
    if (updates_.size() < 2 || graphs_since_update_ > updates_.size()) return {};
    std::vector<uint64_t> gaps;
    for (size_t at = 1; at < updates_.size(); ++at) gaps.push_back(launches_before(at));
    std::ranges::sort(gaps);
    std::vector<Iteration> iterations;
    Moment begin = std::min(loop_begin_, updates_[0].begin, precedes);
    for (size_t at = 0; at < updates_.size(); ++at) {
      // Updates with next to nothing between them are one.
      if (at + 1 < updates_.size() && updates_[at + 1].begin.backwards == updates_[at].end.backwards &&
          8 * launches_before(at + 1) < gaps[gaps.size() * 3 / 4])
        continue;
      const Moment end = updates_[at].end;
      // An evaluation, or fewer micro-batches, can make a whole step launch less than the others.
      const uint64_t size = backwards_ != 0 ? std::min<uint64_t>(end.backwards - begin.backwards, 1)
                                            : end.launches - begin.launches;
      iterations.push_back({{begin.time, end.time}, size});
      begin = end;
    }
    return whole_iterations(iterations);
  }

  // A scaler skips a few updates, which then have no range.
  Evidence evidence() const {
    const auto unrecorded = static_cast<size_t>(std::ranges::count(updates_, 0, &Update::range_end));
    return 2 * unrecorded <= updates_.size() ? Evidence::kRecorded : Evidence::kInferred;
  }

 private:
  static bool precedes(const Moment& a, const Moment& b) { return a.time < b.time; }

  uint64_t launches_before(size_t update) const {
    return updates_[update].begin.launches - updates_[update - 1].end.launches;
  }

  OptimizerId optimizer_of(const Call& call, const CallSites* sites) const {
    if (sites != nullptr) return {sites->inherited(sites->of(call)).optimizer, nullptr};
    return {0, call.begin.value < range_end_ ? range_ : nullptr};
  }

  // The loop began where something was first called that the second step calls too.
  void add_other(const Call& call, Deed deed, Moment now) {
    if (is_launch(deed) && is_updating_ && call.thread == updates_.back().thread) is_updating_ = false;
    graphs_since_update_ += deed == Deed::kGraphLaunch ? 1 : 0;
    if (has_second_step_ended_) return;
    const Moment first = first_calls_.try_emplace({call.frame, call.name.id}, now).first->second;
    if (!updates_.empty()) loop_begin_ = std::min(loop_begin_, first, precedes);
  }

  // Of those that take turns, as in a GAN, the most frequent counts, and then the last.
  void keep_one_optimizer_at_a_time() {
    std::map<OptimizerId, std::pair<uint64_t, trace::Interval>> uses;
    for (const Update& each : updates_) {
      auto& [count, time] = uses.try_emplace(each.optimizer, 0, trace::kNoTime).first->second;
      ++count;
      time.widen({each.begin.time, each.begin.time});
    }
    std::set<OptimizerId> lesser;
    for (const auto& [optimizer, own] : uses) {
      for (const auto& [other, its] : uses) {
        if (own.second.touches(its.second) &&
            std::pair(own.first, own.second.end) < std::pair(its.first, its.second.end))
          lesser.insert(optimizer);
      }
    }
    std::erase_if(updates_, [&](const Update& each) { return lesser.contains(each.optimizer); });
  }

  std::vector<Update> updates_;
  bool is_updating_ = false;
  uint64_t launches_ = 0;
  uint64_t backwards_ = 0;
  uint64_t graphs_since_update_ = 0;
  const Family* range_ = nullptr;
  uint64_t range_end_ = 0;
  // By frame and name.
  boost::unordered_flat_map<std::pair<uint32_t, uint32_t>, Moment> first_calls_;
  bool has_second_step_ended_ = false;
  Moment loop_begin_{UINT64_MAX};
};

// Without sites, ranges show the updates.
using UpdatesByProcess = ByProcess<std::pair<const CallSites*, Updates>>;

void read_updates(const Search& search, const Families& families, UpdatesByProcess& states) {
  const auto add_range = [&](const Range& range) {
    auto* state = families.of(range).is_optimizer && range.end ? states.of(range) : nullptr;
    if (state != nullptr) state->second.open_range(families.of(range), range);
  };
  const auto add_call = [&](const Call& call) {
    const Deed deed = deed_of(search.names, call);
    auto* state = deed != Deed::kNone ? states.of(call) : nullptr;
    if (state != nullptr) state->second.add(call, deed, state->first);
  };
  // Without a device, the operators are the work.
  std::set<uint32_t> on_host;
  for (const auto& [process, state] : states) {
    if (!has_device_work(search.trace, process)) on_host.insert(process);
  }
  const auto add_operator = [&](const Operator& each) {
    auto* state = on_host.contains(each.process) ? states.of(each) : nullptr;
    if (state == nullptr) return;
    state->second.add({.begin = each.begin,
                       .process = each.process,
                       .thread = each.thread,
                       .name = each.name,
                       .frame = each.frame},
                      Deed::kLaunch, state->first);
  };
  if (on_host.empty()) {
    trace::scan<Range, Call>(search.trace, search.extent(), Overloaded{add_range, add_call});
  } else {
    trace::scan<Range, Call, Operator>(search.trace, search.extent(),
                                       Overloaded{add_range, add_call, add_operator});
  }
}

}  // namespace

Found steps_by_optimizer(const Search& search, const SitesByProcess& sites, const Families& families) {
  // Stacks tell two optimizers of one class apart, so they go before ranges.
  UpdatesByProcess states;
  for (const uint32_t process : search.processes) {
    const auto own = sites.find(process);
    const bool is_in_stacks = own != sites.end() && own->second.has_optimizer();
    if (is_in_stacks || families.has_optimizer())
      states[process].first = is_in_stacks ? &own->second : nullptr;
  }
  if (states.empty()) return {};
  read_updates(search, families, states);
  Found found;
  for (auto& [process, state] : states) {
    if (std::vector<trace::Interval> spans = state.second.spans(); spans.size() >= 2)
      found[process] = {StepSource::kOptimizer, state.second.evidence(), "optimizer.step", std::move(spans)};
  }
  return found;
}

}  // namespace gputap::model::step_rules
