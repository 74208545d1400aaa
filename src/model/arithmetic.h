// Which link of a chain of operators does its arithmetic.
#pragma once

#include <vector>

#include "model/flop_formulas.h"
#include "model/model.h"

namespace gputap::model {

// A convolution passes through several operators, and under autocast a product comes twice. The innermost of
// a family has the real type and the kernels, so it counts. One of another family inside it is part of its
// work.
class Arithmetic {
 public:
  explicit Arithmetic(const Model& model);

  const CallCost& cost(ShapedId shaped) const { return costs_[shaped]; }

  // The innermost link of the chain that may count. 0 for none.
  SignatureId candidate(SignatureId chain) const { return candidates_[chain]; }
  // For a device's work: the link whose arithmetic it is part of, or 0.
  SignatureId counted(SignatureId chain) const { return counted_[chain]; }
  // That link's cost where the work is the first of its call, else none.
  const CallCost& begun_by(SignatureId chain) const {
    const SignatureId link = counted_[chain];
    return costs_[link != 0 && signatures_.is_first(link) ? signatures_.shaped_of(link) : 0];
  }

 private:
  const Signatures& signatures_;
  std::vector<CallCost> costs_;
  std::vector<SignatureId> candidates_;
  std::vector<SignatureId> counted_;
};

}  // namespace gputap::model
