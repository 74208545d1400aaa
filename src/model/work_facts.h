// What a kernel computes, by its operator where that was recorded, and else by its name.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <utility>

#include "model/activity.h"
#include "model/arithmetic.h"
#include "model/kernel_traits.h"

namespace gputap::model {

struct WorkFacts : KernelTraits {
  double element_bytes() const { return precision == Precision::kBfloat16 ? 2 : 4; }

  // Inferred where the name is all that there is.
  Evidence evidence = Evidence::kInferred;
  // Of the whole call of a product, convolution or attention. 0 without shapes.
  double flops = 0;
  double bytes = 0;
  // Of a product: its rows, the length of its sums, and its columns. `batch` is 0 for plain matrices.
  std::array<uint64_t, 3> sizes{};
  uint64_t batch = 0;
  // Of the largest input of a streaming kernel. 0 where it is not known.
  double elements = 0;
  // PyTorch's fused attention fell back on plain operators.
  bool is_attention_fallback = false;
};

// For one thread.
class WorkFactsReader {
 public:
  explicit WorkFactsReader(const Model& model) : model_(model), arithmetic_(model) {}

  // Blank for a copy, a fill or a collective. Valid until the next call.
  const WorkFacts& of(const Activity& activity);

 private:
  void add_arithmetic(SignatureId chain, WorkFacts& facts) const;
  void add_inputs(SignatureId chain, WorkFacts& facts) const;

  const Model& model_;
  Arithmetic arithmetic_;
  boost::unordered_flat_map<NameId, KernelTraits> traits_;
  boost::unordered_flat_map<std::pair<NameId, SignatureId>, WorkFacts> facts_;
  WorkFacts blank_;
};

}  // namespace gputap::model
