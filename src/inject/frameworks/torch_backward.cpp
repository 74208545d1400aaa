// PyTorch's backward pass launches its kernels from threads of its own, while the caller waits in
// torch::autograd::Engine::execute. Standing in front of that function tells whose work they are.

#include "inject/frameworks/torch_backward.h"

#include <atomic>

#include "inject/core/host.h"
#include "inject/core/libraries.h"
#include "inject/stacks/stacks.h"

// The name fixes the parameters. A PyTorch that changes them has another name, and never comes here.
#define GPUTAP_EXECUTE \
  "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_"

namespace gputap::inject {

// A std::vector, as far as the calling convention goes. The caller owns it, and it is only passed through.
struct Tensors {
  Tensors(const Tensors&);

  void* begin;
  void* end;
  void* capacity;
};

__attribute__((visibility("default"))) Tensors execute_backward(void* engine, const void* roots,
                                                                const void* inputs, bool keeps_graph,
                                                                bool creates_graph, bool accumulates,
                                                                const void* outputs) asm(GPUTAP_EXECUTE);

// It has nothing to clean up, so PyTorch's exceptions pass through without the agent's own C++ runtime.
Tensors execute_backward(void* engine, const void* roots, const void* inputs, bool keeps_graph,
                         bool creates_graph, bool accumulates, const void* outputs) {
  static std::atomic<void*> real{nullptr};
  if (real == nullptr) real = find_shadowed(GPUTAP_EXECUTE, __builtin_return_address(0));
  const uint32_t frame = begin_handover();
  torch::begin_backward_pass();
  Tensors result = reinterpret_cast<decltype(&execute_backward)>(real.load())(
      engine, roots, inputs, keeps_graph, creates_graph, accumulates, outputs);
  torch::end_backward_pass();
  end_handover(frame);
  // The copy constructor has no definition, so this links only where the result is built in place.
  return result;
}

}  // namespace gputap::inject
