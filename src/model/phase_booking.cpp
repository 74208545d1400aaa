#include "model/phase_booking.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace gputap::model {
namespace {

// Says what is forward without a stack to show it, from the backward pass that comes next.
class ForwardFinder {
 public:
  explicit ForwardFinder(const Stretches& stretches)
      : has_links_(stretches.has_links), ahead_(stretches.all) {}

  // For each stretch in turn.
  bool is_forward(size_t index, const Stretch& stretch, Phase phase) {
    if (phase == Phase::kForward) follows_pass_ = true;
    if (phase == Phase::kBackward || phase == Phase::kEvaluation || stretch.updates) follows_pass_ = false;
    if (phase != Phase::kOther) return false;
    if (next_ <= index) look_ahead(index);
    // Without links, a loss is what is computed between a module and the backward pass.
    return has_links_ ? stretch.time.begin >= forward_from_ns_
                      : follows_pass_ && precedes_backward_ && stretch.launches;
  }

 private:
  void look_ahead(size_t index) {
    for (next_ = index;
         next_ < ahead_.size() && ahead_[next_].phase != Phase::kBackward && !ahead_[next_].updates;)
      ++next_;
    precedes_backward_ = false;
    forward_from_ns_ = UINT64_MAX;
    for (size_t at = next_; at < ahead_.size() && ahead_[at].phase == Phase::kBackward; ++at) {
      precedes_backward_ = true;
      forward_from_ns_ = std::min(forward_from_ns_, ahead_[at].forward_from_ns);
    }
  }

  bool has_links_;
  trace::Spool<Stretch>::Reader ahead_;
  // The next backward pass or update.
  size_t next_ = 0;
  bool precedes_backward_ = false;
  uint64_t forward_from_ns_ = UINT64_MAX;
  bool follows_pass_ = false;
};

class PassCounter {
 public:
  explicit PassCounter(const Stretches& stretches)
      : has_backward_(stretches.has_backward),
        has_loader_ranges_(stretches.has_loader_ranges),
        awaits_update_(!has_backward_) {}

  // For each stretch in turn.
  bool begins_pass(const Stretch& stretch, Phase phase) {
    awaits_update_ |=
        has_backward_ ? phase == Phase::kBackward : phase != Phase::kOptimizer && stretch.launches;
    if (phase == Phase::kOptimizer) return stretch.updates && std::exchange(awaits_update_, false);
    if (phase == Phase::kData)
      return has_loader_ranges_ ? stretch.begins_exactly : !std::exchange(has_data_, true);
    if (phase == Phase::kBackward) return std::exchange(phase_, phase) != phase || stretch.is_pass;
    if (phase != Phase::kForward && (phase != Phase::kEvaluation || !stretch.is_pass)) return false;
    // A model and its loss are one pass, which lasts until one of them is called again.
    const Called called{stretch.module, stretch.module == 0 ? stretch.stack : 0};
    const bool begins =
        std::exchange(phase_, phase) != phase || (stretch.is_pass && called_.contains(called));
    if (begins) called_.clear();
    if (stretch.is_pass) called_.insert(called);
    has_data_ &= !begins;
    return begins;
  }

 private:
  using Called = std::pair<ModuleId, StackId>;

  bool has_backward_;
  bool has_loader_ranges_;
  bool awaits_update_;
  bool has_data_ = false;
  // Of the latest pass.
  Phase phase_{};
  std::set<Called> called_;
};

class PhaseBook {
 public:
  PhaseBook(const Model& model, uint32_t process, const Stretches& stretches, ProcessPhases& phases,
            trace::Spool<PhaseChange>& changes)
      : model_(model),
        process_(process),
        phases_(phases),
        changes_(changes),
        forward_(stretches),
        passes_(stretches) {
    const std::vector<trace::Interval>& steps = model.steps(process).spans;
    if (!steps.empty() && is_recorded_from_start(model.trace(), process, steps[0].begin))
      setup_end_ns_ = steps[0].begin;
  }

  void add(const Stretch& stretch) {
    StepId step = model_.step_at(process_, stretch.time.begin, step_);
    // The first step may begin with a call inside it.
    if (step == 0 && stretch.is_pass) step = model_.step_at(process_, stretch.time.end - 1);
    Phase phase = phase_around(stretch.time.begin).value_or(stretch.phase);
    if (stretch.uploads && phase == stretch.phase && step != 0) phase = Phase::kData;
    if (forward_.is_forward(index_++, stretch, phase)) phase = Phase::kForward;
    if (passes_.begins_pass(stretch, phase)) book(phase, step, {.passes = 1});
    if (phase == Phase::kOther && stretch.time.begin < setup_end_ns_) phase = Phase::kSetup;

    // The host prepares work before it gives it, so the time between two stretches is the later one's.
    uint64_t from = changes_.empty() ? stretch.time.begin : std::min(end_ns_, stretch.time.begin);
    if (stretch.begins_exactly && from < stretch.time.begin && phase != changes_.back().phase) {
      change({from, stretch.thread, phase_around(from).value_or(Phase::kOther)},
             model_.step_at(process_, from, step_));
      from = stretch.time.begin;
    }
    change({from, stretch.thread, phase}, step);
    end_ns_ = stretch.time.end;
  }

  void finish() {
    change({end_ns_}, 0);
    // A loader is asked once more at the end of each epoch, and may be asked ahead.
    const auto count_used_batches = [](PhaseTotals& totals) {
      const uint64_t used = totals[static_cast<size_t>(Phase::kForward)].passes;
      uint64_t& batches = totals[static_cast<size_t>(Phase::kData)].passes;
      if (used != 0) batches = std::min(batches, used);
    };
    count_used_batches(phases_.totals);
    std::ranges::for_each(phases_.steps, count_used_batches);
    for (const Generation& each : phases_.generations) {
      if (each.prefill.ns() != 0)
        book(Phase::kPrefill, model_.step_at(process_, each.prefill.begin), {.passes = 1});
      for (const trace::Interval& decode : each.decodes)
        book(Phase::kDecode, model_.step_at(process_, decode.begin), {.passes = 1});
    }
  }

 private:
  std::optional<Phase> phase_around(uint64_t time) const {
    const auto generation =
        std::ranges::upper_bound(phases_.generations, time, {}, [](const Generation& each) {
          return each.decodes.empty() ? each.prefill.end : each.decodes.back().end;
        });
    if (generation != phases_.generations.end() && generation->prefill.begin <= time)
      return time < generation->prefill.end ? Phase::kPrefill : Phase::kDecode;
    const auto evaluation = std::ranges::upper_bound(phases_.evaluations, time, {}, &trace::Interval::end);
    if (evaluation != phases_.evaluations.end() && evaluation->begin <= time) return Phase::kEvaluation;
    return std::nullopt;
  }

  void change(PhaseChange next, StepId step) {
    if (!changes_.empty()) {
      const PhaseChange& last = changes_.back();
      if (last.phase == next.phase && last.thread == next.thread && step == step_) return;
      next.from_ns = std::max(next.from_ns, last.from_ns + 1);
      book(last.phase, step_, {.host_ns = recorded_ns({last.from_ns, next.from_ns})});
    }
    changes_.push_back(next);
    step_ = step;
  }

  uint64_t recorded_ns(trace::Interval time) const {
    const trace::Windows& windows = model_.trace().processes()[process_].windows;
    return windows.is_recorded(time.begin, time.end)
               ? time.ns()
               : windows.totals(time.begin, time.end).of(Coverage::kRecorded);
  }

  void book(Phase phase, StepId step, const PhaseTotal& more) {
    const auto add_to = [&](PhaseTotals& totals) {
      totals[static_cast<size_t>(phase)].passes += more.passes;
      totals[static_cast<size_t>(phase)].host_ns += more.host_ns;
    };
    add_to(phases_.totals);
    if (step != 0) add_to(phases_.steps[step - 1]);
  }

  const Model& model_;
  uint32_t process_;
  ProcessPhases& phases_;
  trace::Spool<PhaseChange>& changes_;
  ForwardFinder forward_;
  PassCounter passes_;
  uint64_t setup_end_ns_ = 0;
  size_t index_ = 0;
  // Of the latest stretch.
  uint64_t end_ns_ = 0;
  StepId step_ = 0;
};

}  // namespace

void book_phases(const Model& model, uint32_t process, const Stretches& stretches, ProcessPhases& phases,
                 trace::Spool<PhaseChange>& changes) {
  phases.is_known = true;
  if (stretches.has_modules || stretches.has_links) phases.evidence = Evidence::kRecorded;
  phases.steps.resize(model.steps(process).spans.size());
  PhaseBook book(model, process, stretches, phases, changes);
  stretches.for_each([&](const Stretch& stretch) { book.add(stretch); });
  book.finish();
}

}  // namespace gputap::model
