// Gives each piece of a PyTorch program's work its operator. While PyTorch calls back for operators, a
// launch-bound step takes a sixth longer, whatever the callback does. So the callbacks are on only while
// there is something to learn.

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/mix.h"
#include "inject/core/framework_hooks.h"
#include "inject/core/libraries.h"
#include "inject/core/overhead.h"
#include "inject/core/window.h"
#include "inject/frameworks/learned_work.h"
#include "inject/frameworks/observation_plan.h"
#include "inject/frameworks/open_operators.h"
#include "inject/frameworks/torch_backward.h"
#include "inject/frameworks/torch_callbacks.h"
#include "inject/frameworks/torch_ranges.h"
#include "inject/frameworks/torch_settings.h"
#include "inject/stacks/stacks.h"

namespace gputap::inject {
namespace torch {
namespace {

// A thread that runs so many operators and gives a device nothing, as a data loader's does, is left in peace.
constexpr uint32_t kMostIdleOperators = 50'000;
// Operators that give more from one place in the program are a loop, and not the parts of one that began
// unseen.
constexpr uint32_t kMostWorkOfInnerOperators = 8;

// These are written once, before the callbacks are added. The child of a fork keeps them.
Library library;
CallbackSet* operator_callbacks = nullptr;
CallbackSet* range_callbacks = nullptr;
bool has_no_gpu = false;
uint32_t first_generation = 0;
// What the user should know, once the process is linked to the recorder.
std::atomic<const char*> complaint{nullptr};

std::atomic<bool> are_callbacks_on{true};
// Rises each time that they come on.
std::atomic<uint32_t> observations{0};

std::atomic<bool> is_in_backward_pass{false};
// One has begun during such a pass, on any thread.
std::atomic<bool> has_ranges_in_backward{false};

void switch_callbacks(bool on) {
  if (are_callbacks_on.load(std::memory_order_relaxed) == on || !has_operators()) return;
  const std::lock_guard lock(per_process<CallbackSet::Lock>());
  if (are_callbacks_on == on) return;
  if (on) {
    ++observations;
    per_process<ObservationPlan>().note_start_of_observation();
    range_callbacks->list(true);
  }
  operator_callbacks->list(on);
  are_callbacks_on = on;
  detail::lesson_epoch ^= 1U;
}

// At the light depth, a backward pass that has never had a range runs with no callback at all.
void note_backward_pass(bool has_begun) {
  if (light_period() == 0 || !has_operators() || range_callbacks == nullptr) return;
  is_in_backward_pass = has_begun;
  const std::lock_guard lock(per_process<CallbackSet::Lock>());
  range_callbacks->list(!has_begun || are_callbacks_on || has_ranges_in_backward);
}

void complain() {
  if (complaint.load(std::memory_order_relaxed) == nullptr) return;
  if (const char* text = complaint.exchange(nullptr)) notice(text);
}

bool is_always_on() { return wanted_operators() == wire::Operators::kAll; }

// Without a GPU, operators are all that there is to record. A data loader's workers are forked.
bool wants_rows() {
  return is_always_on() || (has_no_gpu && fork_generation == first_generation &&
                            !per_process<ObservationPlan>().has_had_work());
}

class ThreadObserver {
 public:
  void start(const Record* record, Scope scope) {
    const bool has_rows = wants_rows() && has_recorder() && !are_markers_paused();
    if (!wants_rows() && (is_paused() || ++idle_operators_ > kMostIdleOperators)) {
      idle_operators_ = 0;
      return switch_callbacks(false);
    }
    if (has_rows) complain();
    if (overhead_turn_.has_come()) add_observed_operator();
    open_.start(library, record, scope,
                {has_rows || per_process<ObservationPlan>().has_had_work(), has_rows});
  }

  void end(const Record* record) {
    open_.end(record);
    // An operator that is cut in two would have to be learned again.
    if (open_.is_empty() && std::exchange(has_given_work_, false)) switch_callbacks(wants_observation());
  }

  WorkOrigin origin_of(uint32_t frame, Work work) {
    idle_operators_ = 0;
    auto& plan = per_process<ObservationPlan>();
    plan.note_work();
    is_settled_ = false;
    if (is_always_on()) return open_.give_work(frame, work.is_kernel, false).origin;

    const uint64_t call = latest_instruction() != 0 ? mix(latest_instruction(), frame) : 0;
    const bool is_new_call = std::exchange(latest_call_, call) != call;
    LearnedWork::Lesson& lesson = learned_.find(frame, work, is_new_call || call == 0);
    const bool was_trusted = lesson.is_trusted();
    const bool is_on = are_callbacks_on.load(std::memory_order_relaxed);
    const bool is_seen = is_on && sees_whole(is_new_call);
    const OpenOperators::Seen seen =
        is_on ? open_.give_work(frame, work.is_kernel, true) : OpenOperators::Seen{{frame}};
    WorkOrigin origin = seen.origin;
    if (is_seen) plan.note_phase(open_.is_in_backward());
    if (is_seen && (open_.is_linked() || plan.is_pass_whole())) {
      // A node may be linked to an operator inside the one that made it, where that began unseen.
      const bool counts = lesson.sightings != 0 || !open_.is_in_backward() || plan.is_pass_whole();
      learned_.learn(lesson, seen.origin, seen.learned_signature, counts);
    } else if (was_trusted) {
      learned_.follow(lesson);
      origin = {lesson.origin.frame, lesson.learned_signature};
    } else {
      learned_.miss();
    }
    if (!was_trusted || !lesson.is_trusted()) {
      plan.note_doubt(open_.is_in_backward());
      detail::begin_lesson_epoch();
    }
    has_given_work_ = !open_.is_empty();
    if (!has_given_work_) switch_callbacks(wants_observation());
    is_settled_ = !is_on && was_trusted;
    return origin;
  }

  std::optional<LearnedPlace> settled_place() const {
    LearnedPlace place = learned_.place();
    place.call = latest_call_;
    return is_settled_ && !are_callbacks_on ? std::optional(place) : std::nullopt;
  }

  void skip_to(const LearnedPlace& place, uint64_t pieces) {
    per_process<ObservationPlan>().note_work(pieces);
    learned_.return_to(place);
    latest_call_ = place.call;
  }

 private:
  bool wants_observation() const {
    return per_process<ObservationPlan>().wants_observation() || learned_.is_wary();
  }

  // Callbacks come on in the middle of an operator, whose further work would pass for that of none, or of one
  // inside it.
  bool sees_whole(bool is_new_call) {
    const uint32_t observation = observations.load(std::memory_order_relaxed);
    if (std::exchange(observation_, observation) != observation) blind_work_ = kMostWorkOfInnerOperators;
    const uint64_t nodes = open_.nodes_begun();
    if (std::exchange(latest_nodes_, nodes) != nodes || is_new_call) blind_work_ = 0;
    if (blind_work_ != 0 && !open_.is_empty()) --blind_work_;
    return blind_work_ == 0;
  }

  OpenOperators open_;
  LearnedWork learned_;
  SampleTurn overhead_turn_;
  uint32_t idle_operators_ = 0;
  // Inside the operators that are open.
  bool has_given_work_ = false;
  // The latest work was taken to be as learned.
  bool is_settled_ = false;
  uint32_t observation_ = 0;
  uint32_t blind_work_ = 0;
  uint64_t latest_call_ = 0;
  uint64_t latest_nodes_ = 0;
};

// The child of a fork numbers its frames and signatures anew.
ThreadObserver* this_observer() {
  struct Slot {
    uint32_t generation = fork_generation;
    ThreadObserver observer;
  };
  Slot* slot = per_thread<Slot>();
  if (slot != nullptr && slot->generation != fork_generation) *slot = {};
  return slot != nullptr ? &slot->observer : nullptr;
}

template <Scope scope>
NoContext on_start(const Record* record) {
  // Its end comes on another thread, as that of a collective does.
  if (library.is_async(record)) return {};
  guarded([&] {
    if (scope != Scope::kUser) {
      if (ThreadObserver* observer = this_observer()) observer->start(record, scope);
    } else if (wants_rows() || per_process<ObservationPlan>().has_had_work()) {
      if (is_in_backward_pass.load(std::memory_order_relaxed)) has_ranges_in_backward = true;
      start_range(record, library.name(record));
    }
  });
  return {};
}

void on_end(const Record* record, void* /*context*/) {
  guarded([&] {
    if (ThreadObserver* observer = this_observer()) observer->end(record);
  });
}

void on_range_end(const Record* record, void* /*context*/) { end_range(record); }

void observe(void* handle) {
  const std::optional<Library> found = open_library(handle);
  if (!found) {
    complaint =
        "this PyTorch lacks a function that gputap needs, so its work has no operators; gputap knows PyTorch "
        "from 2.4 on";
    return;
  }
  library = *found;
  if (!library.layout)
    complaint =
        "this PyTorch failed the check of its layout, so its operators have names but no shapes or FLOPs, "
        "and its backward pass is not linked to the forward one; gputap knows PyTorch 2.4 to 2.14";
  pin_library_of(reinterpret_cast<const void*>(library.name));
  has_no_gpu = std::ranges::none_of(std::array{"/dev/nvidiactl", "/dev/kfd", "/dev/dxg"},
                                    [](const char* path) { return access(path, F_OK) == 0; });
  first_generation = fork_generation;
  ask_about_gradients(library.are_gradients_on);
  // Never destroyed, as PyTorch's threads run on during the exit.
  range_callbacks = new CallbackSet(library, {{Scope::kUser, on_start<Scope::kUser>, on_range_end, false}});
  operator_callbacks = new CallbackSet(
      library, {{Scope::kOperator, on_start<Scope::kOperator>, on_end, library.layout.has_value()},
                {Scope::kBackwardNode, on_start<Scope::kBackwardNode>, on_end, false}});
  const std::lock_guard lock(per_process<CallbackSet::Lock>());
  range_callbacks->list(true);
  operator_callbacks->list(true);
}

// Null where PyTorch's work has no operators.
ThreadObserver* observer_of_work() {
  return has_operators() && library.name != nullptr ? this_observer() : nullptr;
}

}  // namespace

void begin_backward_pass() noexcept {
  guarded([] { note_backward_pass(true); });
}

void end_backward_pass() noexcept {
  guarded([] { note_backward_pass(false); });
}

}  // namespace torch

void look_for_frameworks() {
  static std::atomic<bool> is_found{false};
  if (wanted_operators() == wire::Operators::kNone || is_found) return;
  const SystemCallScope scope;
  const LoadedLibrary library("libtorch_cpu.so");
  if (library.handle() == nullptr || is_found.exchange(true)) return;
  torch::observe(library.handle());
  detail::is_observing.store(true, std::memory_order_release);
  detail::begin_lesson_epoch();
}

std::optional<LearnedPlace> settled_place() noexcept {
  const torch::ThreadObserver* observer = torch::observer_of_work();
  return observer != nullptr ? observer->settled_place() : LearnedPlace();
}

void skip_to(const LearnedPlace& place, uint64_t pieces) noexcept {
  guarded([&] {
    if (torch::ThreadObserver* observer = torch::observer_of_work()) observer->skip_to(place, pieces);
  });
}

WorkOrigin detail::observed_origin(uint32_t frame, Work work) noexcept {
  WorkOrigin origin{frame};
  if (!has_recorder()) return origin;
  static GPUTAP_THREAD_LOCAL SampleTurn turn;
  const TimedOverhead timed(turn);
  guarded([&] {
    torch::complain();
    if (torch::ThreadObserver* observer = torch::observer_of_work())
      origin = observer->origin_of(frame, work);
  });
  return origin;
}

}  // namespace gputap::inject
