// The arithmetic in one call of PyTorch's products, convolutions and fused attention.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/signatures.h"

namespace gputap::model {

enum class OperatorFamily : uint8_t { kNone, kProduct, kConvolution, kAttention };

struct CallCost {
  explicit operator bool() const { return family != OperatorFamily::kNone; }

  OperatorFamily family{};
  double flops = 0;
  // Each operand read once, and each result written once.
  double bytes = 0;
  // Of its operands.
  std::string dtype;
};

// None for any other operator, and where the inputs do not tell.
CallCost cost_of_call(std::string_view name, const ShapedOperator& shaped);

}  // namespace gputap::model
