// In another library than the engine, as PyTorch's Python binding is.

#include "stand_ins/autograd_engine.h"

// The digits of the result, or -1 for an exception.
extern "C" int backward(void (*work)()) {
  int digits = 0;
  try {
    for (const at::Tensor& tensor :
         torch::autograd::Engine{6}.execute({{work}}, {{8}}, true, false, true, {{}, {}}))
      digits = 10 * digits + tensor.value;
  } catch (...) {
    return -1;
  }
  return digits;
}
