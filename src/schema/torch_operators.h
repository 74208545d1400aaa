// What PyTorch's operators' names say. The agent and the reader of imported traces must agree on it.
#pragma once

#include <string_view>

#include "base/words.h"

namespace gputap {

// The engine puts this, with the node's name after it, around each node and the sums of its gradients.
inline constexpr std::string_view kAroundNode = "autograd::engine::evaluate_function: ";

inline bool is_convolution_or_attention(std::string_view name) {
  return contains(name, "conv") || contains(name, "attention");
}

// Its FLOPs belong with a kernel, and not with the fill that cuBLAS may begin with.
inline bool multiplies(std::string_view name) {
  return contains(name, "mm") || is_convolution_or_attention(name);
}

}  // namespace gputap
