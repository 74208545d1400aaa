#include "model/origins.h"

#include <algorithm>
#include <functional>
#include <map>

#include "model/contexts.h"
#include "model/frame_nodes.h"

namespace gputap::model {
namespace {

// A parent's id is the lower, so a damaged file cannot make a circle.
template <class Record>
void sort_by_id(std::vector<const Record*>& records) {
  std::ranges::stable_sort(records, {},
                           [](const Record* each) { return std::pair(each->process, each->id); });
}

}  // namespace

RecordedIds<Origin> read_origins(const trace::Trace& trace, std::vector<const Frame*> frames,
                                 Contexts& contexts) {
  const auto place_of = [&](const Frame& frame) {
    const std::string_view function = frame.function ? contexts.names[contexts.names.of(frame.function)] : "";
    if (frame.kind == FrameKind::kBackward) return contexts.add_node(function);
    return contexts.stacks.add(
        {std::string(trace.string(file_of(frame))), std::string(function), frame.line});
  };
  sort_by_id(frames);
  const FrameNodes as_called(frames, place_of, std::bind_front(&Stacks::push, &contexts.stacks));
  RecordedIds<Origin> origins;
  std::map<uint32_t, ProcessModules> modules;
  std::vector<StackId> forwards;
  for (const Frame* frame : frames) {
    const PlaceId place = contexts.stacks.tree().label(as_called.of(frame->process, frame->id));
    Origin origin = origins.of(frame->process, frame->parent);
    if (frame->layer) {
      contexts.stack_phases.set_role(place, FrameRole::kCallsModule);
      origin.module = modules.try_emplace(frame->process, contexts.modules)
                          .first->second.add_recorded(origin.module, trace.string(frame->layer),
                                                      trace.string(frame->layer_class));
      if (origin.outermost_module == 0) origin.outermost_module = origin.module;
    }
    if (frame->gradients != Gradients::kUnknown) origin.gradients = frame->gradients;
    if (const Origin* forward = origins.find(frame->process, frame->forward)) {
      forwards.push_back(forward->stack);
      // What a compiler does when the pass first runs is not the forward operator's.
      if (!contexts.stacks.compiler_of(origin.stack)) origin.stack = forward->stack;
      // One that is computed again knows better.
      if (origin.module == 0) origin.module = forward->module;
    }
    if (frame->forward_operator) origin.forward_operation = contexts.names.of(frame->forward_operator);
    origin.stack = contexts.stacks.push(origin.stack, place);
    origins.add(frame->process, frame->id, origin);
  }
  contexts.stack_phases.link(contexts.stacks, forwards);
  return origins;
}

RecordedIds<RecordedSignature> read_signatures(const trace::Trace& trace, Contexts& contexts) {
  std::vector<const Signature*> rows;
  for (const Signature& row : trace.all<Signature>()) rows.push_back(&row);
  sort_by_id(rows);
  RecordedIds<RecordedSignature> signatures;
  for (const Signature* row : rows) {
    const ShapedId shaped = contexts.signatures.add(contexts.names.of(row->name), trace.string(row->shapes),
                                                    trace.string(row->types), trace.string(row->arguments));
    const SignatureId outer = signatures.of(row->process, row->parent).id;
    signatures.add(row->process, row->id,
                   {contexts.signatures.push(outer, shaped, row->position == Position::kFirst),
                    row->observation == Observation::kLearned ? Evidence::kInferred : Evidence::kRecorded});
  }
  return signatures;
}

}  // namespace gputap::model
