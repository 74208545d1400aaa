#include "model/host_reader.h"

namespace gputap::model {

HostReader::HostReader(const Model& model, uint32_t process)
    : slow_calls(model, model.hosts().histories[process].slow_calls),
      silences(model, model.hosts().histories[process].silences),
      lost_leads(model, model.hosts().histories[process].lost_leads),
      model_(&model),
      contexts_(model.hosts().histories[process].contexts) {}

Delay HostReader::Delays::resolved(Delay delay) const {
  delay.context = model_->contexts().merged(delay.context);
  if (delay.kind != DelayKind::kSilence) return delay;
  const auto& likely = model_->hosts().likely_stacks;
  if (delay.evidence == Evidence::kInferred && likely.contains(delay.context.stack))
    delay.context.stack = likely.at(delay.context.stack);
  if (model_->stacks().is_in_collective(delay.context.stack)) delay.kind = DelayKind::kOtherRanks;
  return delay;
}

const ContextChange& HostReader::find(const Moment& moment) {
  const size_t after =
      contexts_.partition_point([&](const ContextChange& each) { return each.from <= moment; });
  latest_ = after != 0 ? contexts_[after - 1] : ContextChange();
  latest_.context = model_->contexts().merged(latest_.context);
  return latest_;
}

}  // namespace gputap::model
