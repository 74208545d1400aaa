// What an operator was called with.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/signatures.h"

namespace gputap::model {

struct OperatorInput {
  double elements() const;

  // Empty for a scalar, a list of tensors, and an input that was left out.
  std::vector<uint64_t> sizes;
  // PyTorch's name, such as "bfloat16". Empty for all but a tensor.
  std::string dtype;
  // Of a number, a truth value, or a list of those.
  std::vector<int64_t> values;
};

// None where the trace has no shapes, or a damaged one has something else there.
std::vector<OperatorInput> inputs_of(const ShapedOperator& shaped);

// Of the operand that decides the arithmetic: the first tensor of floating-point numbers, else the first.
std::string dtype_of(const std::vector<OperatorInput>& inputs);

}  // namespace gputap::model
