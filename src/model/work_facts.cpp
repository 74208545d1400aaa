#include "model/work_facts.h"

#include <algorithm>
#include <vector>

#include "model/operator_inputs.h"

namespace gputap::model {
namespace {

Precision coarse_precision_of(std::string_view dtype) {
  const Precision precision = precision_of(dtype);
  return precision == Precision::kFloat16 ? Precision::kBfloat16 : precision;
}

// Its operands are the first two inputs in a row that can be multiplied. What is added comes before them.
void add_product_sizes(const std::vector<OperatorInput>& inputs, double flops, WorkFacts& facts) {
  for (size_t at = 0; at + 1 < inputs.size(); ++at) {
    const std::vector<uint64_t>& left = inputs[at].sizes;
    const std::vector<uint64_t>& right = inputs[at + 1].sizes;
    if (left.size() < 2 || left.size() != right.size() || left.back() != right[right.size() - 2] ||
        2 * inputs[at].elements() * static_cast<double>(right.back()) != flops)
      continue;
    facts.sizes = {left[left.size() - 2], left.back(), right.back()};
    facts.batch = left.size() > 2 ? left[0] : 0;
    return;
  }
}

}  // namespace

void WorkFactsReader::add_arithmetic(SignatureId chain, WorkFacts& facts) const {
  const SignatureId link = arithmetic_.counted(chain);
  const ShapedId shaped = model_.signatures().shaped_of(link);
  const CallCost& cost = arithmetic_.cost(shaped);
  facts.role = cost.family == OperatorFamily::kProduct       ? KernelRole::kProduct
               : cost.family == OperatorFamily::kConvolution ? KernelRole::kConvolution
                                                             : KernelRole::kFusedAttention;
  facts.evidence = Evidence::kRecorded;
  facts.flops = cost.flops;
  facts.bytes = cost.bytes;
  // Only the name tells TF32 from float32.
  const Precision precision = coarse_precision_of(cost.dtype);
  if (precision != Precision::kFloat32 || facts.precision != Precision::kTf32) facts.precision = precision;
  if (facts.role == KernelRole::kProduct)
    add_product_sizes(inputs_of(model_.signatures().shaped(shaped)), cost.flops, facts);
}

void WorkFactsReader::add_inputs(SignatureId chain, WorkFacts& facts) const {
  const Signatures& signatures = model_.signatures();
  const std::vector<OperatorInput> inputs = inputs_of(signatures.shaped(signatures.shaped_of(chain)));
  facts.evidence = Evidence::kRecorded;
  const auto largest = std::ranges::max_element(
      inputs, {}, [](const OperatorInput& each) { return each.sizes.empty() ? 0 : each.elements(); });
  if (largest != inputs.end() && !largest->sizes.empty()) {
    facts.elements = largest->elements();
    if (const Precision own = coarse_precision_of(largest->dtype); own != Precision::kOther)
      facts.precision = own;
  }
  // A loss's shares its kernel with the plain one.
  if (facts.role == KernelRole::kSoftmax &&
      model_.names()[signatures.name_of(chain)].starts_with("aten::_log_softmax"))
    facts.role = KernelRole::kNormalization;
  for (SignatureId link = chain; link != 0; link = signatures.parent(link)) {
    if (model_.names()[signatures.name_of(link)] == "aten::_scaled_dot_product_attention_math")
      facts.is_attention_fallback = true;
  }
}

const WorkFacts& WorkFactsReader::of(const Activity& activity) {
  if (activity.kind != ActivityKind::kCompute || model_.compiled_work().is_autotuning(activity.context))
    return blank_;
  const auto [entry, is_new] = facts_.try_emplace({activity.name, activity.signature});
  WorkFacts& facts = entry->second;
  if (!is_new) return facts;
  const auto [traits, is_new_name] = traits_.try_emplace(activity.name);
  if (is_new_name) traits->second = traits_of_kernel(model_.names()[activity.name]);
  static_cast<KernelTraits&>(facts) = traits->second;
  // A generated kernel has the inputs of its whole graph.
  if (activity.signature == 0 || facts.is_generated) return facts;
  if (facts.role >= KernelRole::kLayoutConversion)
    add_inputs(activity.signature, facts);
  else if (arithmetic_.counted(activity.signature) != 0)
    add_arithmetic(activity.signature, facts);
  return facts;
}

}  // namespace gputap::model
