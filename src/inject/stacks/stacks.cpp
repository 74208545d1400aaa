#include "inject/stacks/stacks.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "inject/core/agent.h"
#include "inject/core/collector.h"
#include "inject/core/overhead.h"
#include "inject/stacks/code_stamps.h"
#include "inject/stacks/frame_tree.h"
#include "inject/stacks/interpreters.h"
#include "inject/stacks/native.h"
#include "inject/stacks/sampler.h"

namespace gputap::inject {
namespace {

// About half a millisecond, on either clock. No Python is loaded and started as fast, so its first call has a
// stack, and yet hardly any call pays for asking the loader.
constexpr uint64_t kTicksBetweenSearches = uint64_t{1} << 20;

struct Handover {
  std::atomic<uint32_t> frame{0};
};

bool is_autograd_thread() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

void note_gradients(std::span<RawFrame> frames) {
  const auto are_on = detail::are_gradients_on.load(std::memory_order_relaxed);
  if (are_on == nullptr) return;
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(),
                                      [](const RawFrame& frame) { return frame.module.object != 0; });
  if (outermost != frames.rend()) outermost->module.gradients = are_on() ? Gradients::kOn : Gradients::kOff;
}

class ThreadStack {
 public:
  bool is_helper() const { return is_helper_; }

  SampleTurn timing_turn;

  uint32_t take() {
    const uintptr_t module_call = python::module_call_code.load(std::memory_order_relaxed);
    const uint32_t frame = walk();
    // The first stack inside a module has shown which frames hold one.
    return python::module_call_code.load(std::memory_order_relaxed) == module_call ? frame : walk();
  }

  uint64_t fingerprint(Time time) {
    if (generation_ != fork_generation || detail::settings.stacks == wire::Stacks::kNative) return 0;
    if (watch_ != nullptr) watch_->note_call(time);
    python::Fingerprint own;
    for (const python::Interpreter* interpreter : python::interpreters()) {
      if (const uintptr_t state = interpreter->this_thread_state()) own = interpreter->fingerprint(state);
      if (own.hash != 0) break;
    }
    const auto are_on = detail::are_gradients_on.load(std::memory_order_relaxed);
    const uint32_t root =
        is_helper_ || own.hash == 0 ? per_process<Handover>().frame.load(std::memory_order_relaxed) : 0;
    return mix(own.hash + (own.has_module && are_on != nullptr && are_on() ? 1 : 0),
               uint64_t{FrameTree::epoch()} << 32 | root, python::code_stamps.latest());
  }

 private:
  uint32_t walk() {
    if (std::exchange(generation_, fork_generation) != fork_generation) {
      path_ = {};
      watch_.reset();
    }
    RawStack stack;
    uintptr_t state = 0;
    size_t count = 0;
    size_t python_count = 0;
    const bool has_native = detail::settings.stacks == wire::Stacks::kNative;
    for (const python::Interpreter* interpreter : python::interpreters()) {
      state = interpreter->this_thread_state();
      if (state == 0) continue;
      // The interpreter's own C frames are left out, as its Python frames stand for them.
      if (has_native) count = walk_native(reinterpret_cast<const void*>(interpreter->symbols().version));
      stack.interpreter = interpreter;
      python_count = interpreter->walk(state, python::Owner::kThisThread, std::span(frames_).subspan(count));
      if (python_count != 0) break;
    }
    if (has_native && stack.interpreter == nullptr) count = walk_native(nullptr);
    stack.frames = std::span(frames_).first(count + python_count);
    detail::latest_instruction = python_count != 0 ? frames_[count].code + frames_[count].offset : 0;
    note_gradients(std::span(frames_).subspan(count).first(python_count));
    // PyTorch names its threads from 2.4 on. Before, they are told by having no Python of their own.
    if (is_helper_ || python_count == 0)
      stack.root = per_process<Handover>().frame.load(std::memory_order_relaxed);
    // torch.compile compiles the backward pass on the engine's thread.
    if (python_count != 0 || (is_helper_ && state != 0)) {
      if (watch_ == nullptr) watch_ = watch_thread(is_helper_ ? &per_process<Handover>().frame : nullptr);
      watch_->note_call(stack.interpreter, state);
    }
    return path_.number(stack);
  }

  size_t walk_native(const void* stop) {
    return native::walk(std::span(frames_).first(kMaxStackDepth / 2), stop);
  }

  uint32_t generation_ = fork_generation;
  bool is_helper_ = is_autograd_thread();
  std::shared_ptr<WatchedThread> watch_;
  StackPath path_;
  std::array<RawFrame, kMaxStackDepth> frames_;
};

// Set meanwhile, in case a signal handler makes a call too.
GPUTAP_THREAD_LOCAL bool is_taking_stack = false;

void start_stacks() {
  const wire::Stacks wanted = has_recorder() ? detail::settings.stacks : wire::Stacks::kNone;
  const bool may_load_python = wanted != wire::Stacks::kNone && !python::find_linked_interpreter();
  if (may_load_python) python::find_loaded_interpreters();
  if (wanted == wire::Stacks::kNative ||
      (wanted == wire::Stacks::kPython && !python::interpreters().empty())) {
    detail::has_stacks.store(true, std::memory_order_release);
    sample_each_round(sample_silent_threads);
  }
  // Only now, so that no thread goes without a stack while another is still looking.
  detail::next_search = may_load_python ? now().value + kTicksBetweenSearches : detail::kNoSearch;
}

}  // namespace

uint32_t detail::take_stack() noexcept {
  if (std::exchange(is_taking_stack, true)) return 0;
  if (is_search_due()) [[unlikely]] {
    guarded(start_stacks);
  }
  uint32_t frame = 0;
  if (auto* stack = has_stacks.load(std::memory_order_relaxed) && has_recorder() ? per_thread<ThreadStack>()
                                                                                 : nullptr) {
    const TimedOverhead timed(stack->timing_turn);
    guarded([&] { frame = stack->take(); });
  }
  is_taking_stack = false;
  return frame;
}

[[gnu::hot]] uint64_t detail::fingerprint_stack(Time time) noexcept {
  auto* const stack = per_thread<ThreadStack>();
  return stack != nullptr ? stack->fingerprint(time) : 0;
}

uint32_t backward_frame(uint32_t parent, const char* node, uint32_t forward, const char* forward_operator) {
  const FrameText text{.function = node,
                       .kind = FrameKind::kBackward,
                       .forward = forward,
                       .forward_operator = forward_operator};
  return per_process<FrameTree>().number(parent, text).value_or(parent);
}

uint32_t begin_handover() noexcept {
  const uint32_t frame = current_stack();
  const ThreadStack* stack = frame != 0 ? per_thread<ThreadStack>() : nullptr;
  // Checkpointing runs a backward pass inside another, for which the same thread still waits.
  if (stack == nullptr || stack->is_helper()) return 0;
  guarded([&] { per_process<Handover>().frame = frame; });
  return frame;
}

void end_handover(uint32_t frame) noexcept {
  if (frame != 0) guarded([&] { per_process<Handover>().frame.compare_exchange_strong(frame, 0); });
}

}  // namespace gputap::inject
