#include "agent/stacks/stacks.h"

#include <sys/prctl.h>

#include <array>
#include <memory>

#include "agent/agent.h"
#include "agent/stacks/frame_tree.h"
#include "agent/stacks/native.h"
#include "agent/stacks/sampler.h"

namespace gputap::agent {
namespace {

// Published by `has_stacks`.
std::atomic<bool> reads_python{false};

struct Handover {
  std::atomic<uint32_t> frame{0};
};

bool is_autograd_thread() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

class ThreadStack {
 public:
  bool is_helper() const { return is_helper_; }

  uint32_t take() {
    if (std::exchange(generation_, fork_generation) != fork_generation) {
      path_ = {};
      watch_.reset();
    }
    const uintptr_t state = reads_python.load(std::memory_order_relaxed) ? python::this_thread_state() : 0;
    size_t count = 0;
    if (detail::settings.stacks == wire::Stacks::kNative)
      count = native::walk(std::span(frames_).first(kMaxStackDepth / 2), state != 0);
    const size_t python_count =
        state != 0
            ? python::walk(state, python::Owner::kThisThread, std::span(frames_).subspan(count)).value_or(0)
            : 0;
    // PyTorch names its threads from 2.4 on. Before, they are told by having no Python of their own.
    const bool helps = is_helper_ || python_count == 0;
    if (!helps) {
      if (watch_ == nullptr) watch_ = watch_thread();
      watch_->note_call(state);
    }
    return path_.number(helps ? per_process<Handover>().frame.load(std::memory_order_relaxed) : 0,
                        std::span(frames_).first(count + python_count), python::Owner::kThisThread);
  }

 private:
  uint32_t generation_ = fork_generation;
  bool is_helper_ = is_autograd_thread();
  StackPath path_;
  std::shared_ptr<WatchedThread> watch_;
  std::array<RawFrame, kMaxStackDepth> frames_;
};

// Set meanwhile, in case a signal handler makes a call too.
GPUTAP_THREAD_LOCAL bool is_taking_stack = false;

}  // namespace

void start_stacks() {
  if (detail::settings.stacks == wire::Stacks::kNone) return;
  const std::string version = python::version();
  reads_python = python::choose_layout(version);
  if (!version.empty()) set_property("python.version", version);
  if (!version.empty() && !reads_python)
    notice("Python " + version + " is left alone, so calls have no Python stacks; gputap reads 3.10 to 3.13");
  detail::has_stacks.store(reads_python || detail::settings.stacks == wire::Stacks::kNative,
                           std::memory_order_release);
}

uint32_t detail::take_stack() noexcept {
  if (!has_recorder() || std::exchange(is_taking_stack, true)) return 0;
  uint32_t frame = 0;
  if (auto* stack = per_thread<ThreadStack>()) guarded([&] { frame = stack->take(); });
  is_taking_stack = false;
  return frame;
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

}  // namespace gputap::agent
