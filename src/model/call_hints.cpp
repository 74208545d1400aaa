#include "model/call_hints.h"

#include "trace/join.h"
#include "trace/scan.h"

namespace gputap::model {

const CallHints::Replay* CallHints::replay_of(const Call& launch) {
  if (launch.frame == 0) return nullptr;
  if (!replays_) {
    auto& replays = replays_.emplace();
    trace::scan<Dispatch>(trace_, {.files = {file_}}, [&](const Dispatch& kernel) {
      if (kernel.graph_node != 0 && contexts_.stack_phases[contexts_.stack_of(kernel)].phase != Phase::kOther)
        add(kernel, replays[{kernel.process, kernel.correlation}]);
    });
  }
  const auto found = replays_->find(std::pair(launch.process, launch.correlation));
  return found != replays_->end() ? &found->second : nullptr;
}

void CallHints::add(const Dispatch& kernel, Replay& replay) {
  const Origin origin = contexts_.origin_of(kernel);
  const StackPhase& own = contexts_.stack_phases[origin.stack];
  if (own.phase == Phase::kBackward) replay.backward = origin.stack;
  if (own.updates) replay.update = origin.stack;
  if (own.phase != Phase::kForward) return;
  if (contexts_.stack_phases[replay.forward.stack].pass == 0 ||
      (origin.gradients == Gradients::kOn && replay.forward.gradients != Gradients::kOn))
    replay.forward = origin;
  const SignatureId signature = contexts_.signature_of(kernel).id;
  if (replay.embedding == 0 && signatures_.of(signature).tokens.length != 0) replay.embedding = signature;
}

bool CallHints::uploads(const Call& copy) {
  if (copy.frame == 0) return false;
  if (!uploading_) {
    auto& uploading = uploading_.emplace();
    trace::Join<Call> calls(trace_);
    trace::scan<Copy>(trace_, {.files = {file_}}, [&](const Copy& each) {
      const Call* call =
          each.direction == Direction::kHostToDevice ? calls.find(trace::call_key(each)) : nullptr;
      if (call != nullptr) uploading.insert(contexts_.stack_of(*call));
    });
  }
  return uploading_->contains(contexts_.stack_of(copy));
}

}  // namespace gputap::model
