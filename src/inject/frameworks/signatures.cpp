#include "inject/frameworks/signatures.h"

#include <string>

#include "base/mix.h"
#include "inject/core/agent.h"
#include "inject/frameworks/torch_inputs.h"

namespace gputap::inject::torch {
namespace {

// A training job has a few thousand, and a few hundred more for each further length of its inputs.
constexpr uint32_t kMaxWithInputs = uint32_t{1} << 20;

}  // namespace

uint32_t Signatures::number(Link link) {
  const uint64_t bare =
      mix(0, std::hash<std::string_view>()(link.name), link.parent, link.position, link.observation);
  uint64_t key = bare;
  for (const uint64_t word : link.inputs) key = mix(key, word);
  std::unique_lock lock(mutex_);
  if (last_id_ >= kMaxWithInputs && !known_.contains(key)) {
    key = bare;
    link.inputs = {};
  }
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  const uint32_t id = ++last_id_;
  // Writing can wait for the recorder. Two threads may then number one link twice, which does no harm.
  lock.unlock();

  const SystemCallScope scope;
  if (id == kMaxWithInputs)
    notice("the program's operators have had " + std::to_string(id) +
           " different inputs, so those with new ones have no shapes and no FLOPs");
  const InputTexts texts = describe_inputs(link.inputs);
  const std::string name(link.name);
  if (Writer out; !out || !out.write_detail(Signature{.id = id,
                                                      .parent = link.parent,
                                                      .name = out.text(name),
                                                      .shapes = out.text(texts.shapes),
                                                      .types = out.text(texts.types),
                                                      .arguments = out.text(texts.arguments),
                                                      .position = link.position,
                                                      .observation = link.observation}))
    return 0;
  lock.lock();
  return known_.try_emplace(key, id).first->second;
}

}  // namespace gputap::inject::torch
