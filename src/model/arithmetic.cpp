#include "model/arithmetic.h"

namespace gputap::model {

Arithmetic::Arithmetic(const Model& model)
    : signatures_(model.signatures()), candidates_(signatures_.size()), counted_(signatures_.size()) {
  costs_.reserve(signatures_.shaped_count());
  for (ShapedId id = 0; id < signatures_.shaped_count(); ++id)
    costs_.push_back(cost_of_call(model.names()[signatures_.shaped(id).name], signatures_.shaped(id)));

  // The chains without their positions, and which of those were ever seen to hand their work on.
  Tree calls;
  std::vector<uint32_t> call_of(signatures_.size());
  std::vector<bool> hands_on(signatures_.size());
  const auto family_of = [&](SignatureId link) { return costs_[signatures_.shaped_of(link)].family; };
  for (SignatureId link = 1; link < signatures_.size(); ++link) {
    const SignatureId parent = signatures_.parent(link);
    call_of[link] = calls.child(call_of[parent], signatures_.shaped_of(link));
    const SignatureId outer = candidates_[parent];
    const bool takes_over =
        family_of(link) != OperatorFamily::kNone && (outer == 0 || family_of(outer) == family_of(link));
    candidates_[link] = takes_over ? link : outer;
    if (takes_over) hands_on[call_of[outer]] = true;
  }
  // Such a call still casts or copies its inputs, or adds a bias.
  for (SignatureId chain = 1; chain < signatures_.size(); ++chain) {
    const SignatureId link = candidates_[chain];
    counted_[chain] = link == chain || !hands_on[call_of[link]] ? link : 0;
  }
}

}  // namespace gputap::model
