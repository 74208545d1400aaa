#include "model/evaluations.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "model/step_search.h"
#include "model/step_words.h"

namespace gputap::model {
namespace {

// Which of the places that call a module without gradients do so to evaluate it. A round ends with each
// update, or without an optimizer with each backward pass.
class EvaluationSites {
 public:
  EvaluationSites(const Stacks& stacks, const Stretches& stretches)
      : stacks_(stacks), has_updates_(stretches.has_updates) {
    stretches.for_each([&](const Stretch& stretch) { survey(stretch); });
    for (const auto& [site, use] : uses_) {
      if (!evaluates(site, use)) continue;
      sites_.insert(site);
      for_each_own_frame(std::get<0>(site), [&](StackId frame) { own_frames_.insert(frame); });
    }
  }

  bool empty() const { return sites_.empty(); }
  bool has(const Stretch& stretch) const {
    return stretch.is_module_pass() && sites_.contains(site_of(stretch));
  }

  // Whether it lies under a line that leads to an evaluation, and never to training.
  bool is_under_one(StackId stack) const {
    while (stack != 0 && !own_frames_.contains(stack)) stack = stacks_.tree().parent(stack);
    return stack != 0;
  }

 private:
  using CallSite = std::tuple<StackId, ModuleId, Gradients>;

  struct Use {
    uint64_t rounds = 0;
    uint64_t first_round = 0;
    uint64_t last_round = UINT64_MAX;
    uint64_t last_backward = UINT64_MAX;
    // With no backward pass between.
    bool repeats = false;
    bool precedes_backward = false;
  };

  static CallSite site_of(const Stretch& pass) { return {pass.stack, pass.module, pass.gradients}; }

  void survey(const Stretch& stretch) {
    const bool is_backward = stretch.phase == Phase::kBackward;
    if ((has_updates_ ? stretch.updates : is_backward) && std::exchange(has_round_begun_, false)) ++rounds_;
    has_round_begun_ |= has_updates_ ? is_backward : stretch.phase == Phase::kForward;
    if (is_backward) {
      ++backwards_;
      if (latest_ != nullptr) latest_->precedes_backward = true;
    }
    if (is_backward || stretch.updates || stretch.gradients == Gradients::kOn) {
      latest_ = nullptr;
      if (stretch.module != 0) trained_.insert(stretch.module);
      for (StackId stack = stretch.stack; stack != 0 && training_frames_.insert(stack).second;)
        stack = stacks_.tree().parent(stack);
    } else if (stretch.is_pass) {
      latest_ = &uses_.try_emplace(site_of(stretch), Use{.first_round = rounds_}).first->second;
      latest_->rounds += std::exchange(latest_->last_round, rounds_) != rounds_ ? 1 : 0;
      latest_->repeats |= std::exchange(latest_->last_backward, backwards_) == backwards_;
    }
  }

  void for_each_own_frame(StackId stack, const auto& visit) const {
    for (; stack != 0 && !training_frames_.contains(stack); stack = stacks_.tree().parent(stack))
      visit(stack);
  }

  bool evaluates(const CallSite& site, const Use& use) const {
    const auto [stack, module, gradients] = site;
    bool is_named = false;
    for_each_own_frame(stack, [&](StackId frame) {
      is_named |= step_rules::Words(stacks_.place(stacks_.tree().label(frame)).function).name_evaluation;
    });
    // A teacher runs before each update. The trained model itself is evaluated after each.
    const bool is_part_of_steps = step_rules::is_nearly_all(use.rounds, rounds_) &&
                                  (use.first_round == 0 || !trained_.contains(module));
    if (gradients == Gradients::kOff) return is_named || !is_part_of_steps;
    return !use.precedes_backward && (is_named || (!is_part_of_steps && use.repeats));
  }

  const Stacks& stacks_;
  bool has_updates_;
  std::map<CallSite, Use> uses_;
  Use* latest_ = nullptr;
  uint64_t rounds_ = 0;
  uint64_t backwards_ = 0;
  bool has_round_begun_ = false;
  std::set<ModuleId> trained_;
  std::set<StackId> training_frames_;
  std::set<CallSite> sites_;
  std::set<StackId> own_frames_;
};

// An evaluation also holds what comes just before and after its passes, such as its data and its metrics.
class EvaluationFinder {
 public:
  explicit EvaluationFinder(const EvaluationSites& sites) : sites_(sites) {}

  void add(const Stretch& stretch) {
    if (sites_.has(stretch)) return add_pass(stretch);
    if (stretch.phase == Phase::kBackward || stretch.updates ||
        (stretch.is_pass && stretch.gradients != Gradients::kOff))
      return add_training(stretch);
    const bool belongs = between_passes_.contains(stretch.stack) || sites_.is_under_one(stretch.stack);
    // Without a stack it could be anybody's.
    if (stretch.stack != 0) lead_ns_ = belongs ? std::min(lead_ns_, stretch.time.begin) : UINT64_MAX;
    if (!is_open_) return;
    if (stretch.stack != 0) since_.insert(stretch.stack);
    has_left_ |= stretch.stack != 0 && !belongs;
    if (belongs && !has_left_) {
      extend(stretch);
    } else if (stretch.phase != Phase::kOther || stretch.uploads) {
      found.back().resumed_ns = std::min(found.back().resumed_ns, stretch.time.begin);
    }
  }

  std::vector<Evaluation> found;

 private:
  void add_pass(const Stretch& pass) {
    if (!std::exchange(is_open_, true))
      found.push_back({{std::min(lead_ns_, pass.time.begin)}, trained_at_ns_});
    between_passes_.merge(since_);
    since_.clear();
    has_left_ = false;
    extend(pass);
  }

  void extend(const Stretch& stretch) {
    found.back().time.widen(stretch.time);
    found.back().resumed_ns = UINT64_MAX;
  }

  void add_training(const Stretch& stretch) {
    trained_at_ns_ = stretch.time.begin;
    lead_ns_ = UINT64_MAX;
    if (!std::exchange(is_open_, false)) return;
    Evaluation& last = found.back();
    last.trains_again_ns = stretch.time.begin;
    last.resumed_ns = std::min(last.resumed_ns, stretch.time.begin);
    last.time.end = std::min(last.time.end, last.resumed_ns);
    since_.clear();
  }

  const EvaluationSites& sites_;
  bool is_open_ = false;
  uint64_t trained_at_ns_ = 0;
  // Since when all has been as in an evaluation.
  uint64_t lead_ns_ = UINT64_MAX;
  std::set<StackId> between_passes_;
  // These two are of what came since the last pass.
  std::set<StackId> since_;
  bool has_left_ = false;
};

}  // namespace

std::vector<Evaluation> find_evaluations(const Stacks& stacks, const Stretches& stretches) {
  if (!stretches.has_backward) return {};
  const EvaluationSites sites(stacks, stretches);
  EvaluationFinder finder(sites);
  if (!sites.empty()) stretches.for_each([&](const Stretch& stretch) { finder.add(stretch); });
  return std::move(finder.found);
}

}  // namespace gputap::model
