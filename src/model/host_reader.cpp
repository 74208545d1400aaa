#include "model/host_reader.h"

namespace gputap::model {

HostReader::HostReader(const Model& model, uint32_t process)
    : slow_calls(*this, model.hosts().histories[process].slow_calls),
      silences(*this, model.hosts().histories[process].silences),
      lost_leads(*this, model.hosts().histories[process].lost_leads),
      compiling(*this, model.hosts().histories[process].compiling),
      model_(&model),
      likely_stacks_(&model.hosts().histories[process].likely_stacks),
      contexts_(model.hosts().histories[process].contexts),
      phases_(model.hosts().histories[process].phases) {}

Delay HostReader::resolved(Delay delay) {
  delay.context = model_->contexts().merged(delay.context);
  delay.context.phase = phase_at(delay.called_ns);
  if (delay.kind != DelayKind::kSilence) return delay;
  const auto& likely = *likely_stacks_;
  if (delay.evidence == Evidence::kInferred && likely.contains(delay.context.stack))
    delay.context.stack = likely.at(delay.context.stack);
  if (delay.context.stack != 0) delay.context.phase = phase_of(delay.context.stack, delay.called_ns);
  if (model_->stacks().is_in_collective(delay.context.stack)) delay.kind = DelayKind::kOtherRanks;
  return delay;
}

PhaseChange HostReader::change_at(uint64_t time) {
  const size_t after = phases_.partition_point([&](const PhaseChange& each) { return each.from_ns <= time; });
  return after != 0 ? phases_[after - 1] : PhaseChange();
}

Phase HostReader::find_phase(StackId stack, uint64_t time, Maybe32 thread) {
  const PhaseChange change = change_at(time);
  if (thread && *thread == change.thread) return change.phase;
  const Phase own = model_->contexts().stack_phases[stack].phase;
  // No stack tells these from a forward pass, and the backward pass has threads of its own.
  const bool holds = change.phase >= Phase::kEvaluation ? own == Phase::kOther || own == Phase::kForward
                                                        : change.phase == Phase::kBackward && stack == 0;
  return holds ? change.phase : own;
}

const ContextChange& HostReader::find(const Moment& moment) {
  const size_t after =
      contexts_.partition_point([&](const ContextChange& each) { return each.from <= moment; });
  latest_ = after != 0 ? contexts_[after - 1] : ContextChange();
  latest_.context = model_->contexts().merged(latest_.context);
  return latest_;
}

}  // namespace gputap::model
