// What the names of libraries' kernels say: those of cuBLAS, cuDNN, CUTLASS, Tensile, MIOpen and PyTorch.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/peaks.h"

namespace gputap::model {

enum class KernelRole : uint8_t {
  kOther,
  kProduct,
  kConvolution,
  kFusedAttention,
  // Of all of an optimizer's parameters.
  kFusedUpdate,
  // One operation on many tensors.
  kMultiTensor,
  kLayoutConversion,
  // The rest only stream through memory, and a compiler can fuse them.
  kSoftmax,
  kBatchNorm,
  // Any other normalisation, or a loss's logarithm of a softmax.
  kNormalization,
  kReduction,
  kPointwise,
};

struct KernelTraits {
  bool is_streaming() const { return role >= KernelRole::kSoftmax; }
  bool multiplies() const { return role == KernelRole::kProduct || role == KernelRole::kConvolution; }

  KernelRole role{};
  // Of its operands. kBfloat16 stands for both types of 16 bits, and kFloat32 for arithmetic without TF32.
  Precision precision = Precision::kOther;
  // The elements that it loads at once, where those are fewer than the tensor cores could take. Else 0.
  uint32_t poor_alignment = 0;
  bool is_channels_first = false;
  bool is_backward = false;
  bool is_generated = false;
  bool is_pytorchs = false;
  // Only Adam and its kin take a square root in their update.
  bool takes_root = false;
};

KernelTraits traits_of_kernel(std::string_view name);

}  // namespace gputap::model
