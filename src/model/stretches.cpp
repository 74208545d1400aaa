#include "model/stretches.h"

#include <algorithm>

#include "base/words.h"

namespace gputap::model {
namespace {

// The indices are its second input.
Tokens tokens_of_embedding(std::string_view shapes) {
  const size_t open = shapes.find('[', shapes.find(']'));
  if (open == std::string_view::npos) return {};
  const std::vector<std::string_view> sizes =
      split(shapes.substr(open, shapes.find(']', open) - open), "[, ");
  const auto size = [&](size_t at) { return whole_number<uint32_t>(sizes[at]).value_or(0); };
  if (sizes.size() == 1) return {size(0)};
  return sizes.size() == 2 ? Tokens{size(1), size(0)} : Tokens();
}

}  // namespace

Mark::Mark(const Contexts& contexts, trace::Interval own_time, uint32_t own_thread, const Origin& own_origin)
    : Stretch{.time{own_time.begin, std::max(own_time.end, own_time.begin + 1)}, .thread = own_thread},
      origin(own_origin) {
  set(contexts.stack_phases[origin.stack]);
}

void Mark::set(const StackPhase& own) {
  phase = own.phase;
  updates = own.updates;
  is_in_function = own.is_in_function;
  compiles = own.compiles;
  is_pass = own.pass != 0;
  stack = is_pass ? own.pass : origin.stack;
  module = is_module_pass() ? origin.outermost_module : 0;
}

const SignatureFacts::Facts& SignatureFacts::of(SignatureId signature) {
  const Signatures& signatures = contexts_.signatures;
  for (auto link = static_cast<SignatureId>(facts_.size()); link <= signature; ++link) {
    const ShapedOperator& shaped = signatures.shaped(signatures.shaped_of(link));
    Facts facts = facts_[signatures.parent(link)];
    if (signatures.parent(link) == 0 && signatures.is_first(link)) facts.begun = shaped.name;
    if (contexts_.names[shaped.name] == "aten::embedding") facts.tokens = tokens_of_embedding(shaped.shapes);
    facts_.push_back(facts);
  }
  return facts_[signature];
}

void StretchJoiner::add(const Mark& mark) {
  if (is_beside(mark)) return;
  if (open_ && !continues(*open_, mark)) finish();
  if (!open_) open_ = {.stretch = static_cast<const Stretch&>(mark)};
  Open& open = *open_;
  Stretch& stretch = open.stretch;
  stretch.time.widen(mark.time);
  stretch.forward_from_ns = std::min(stretch.forward_from_ns, mark.forward_from_ns);
  stretch.launches |= mark.launches;
  stretch.waits |= mark.waits;
  if (stretch.stack == 0) stretch.stack = mark.stack;
  if (!stretch.is_module_pass() || mark.compiles) return;

  if (mark.origin.gradients != Gradients::kUnknown)
    ++(mark.is_in_function ? open.in_function : mark.origin.gradients == Gradients::kOn ? open.on : open.off);
  if (mark.signature == 0) return;
  const SignatureFacts::Facts& facts = signatures_.of(mark.signature);
  if (stretch.tokens.length == 0) stretch.tokens = facts.tokens;
  if (!open.first_work) open.first_work = {mark.origin.stack, mark.origin.module, facts.begun};
  open.has_moved_on |= mark.origin.stack != std::get<0>(*open.first_work) ||
                       mark.origin.module != std::get<1>(*open.first_work);
}

void StretchJoiner::finish() {
  if (!open_) return;
  Stretch& stretch = open_->stretch;
  stretch.gradients = gradients_of(*open_);
  stretches_.has_phases |= stretch.phase != Phase::kOther;
  stretches_.has_backward |= stretch.phase == Phase::kBackward;
  stretches_.has_updates |= stretch.updates;
  stretches_.has_loader_ranges |= stretch.phase == Phase::kData && stretch.begins_exactly;
  stretches_.has_modules |= stretch.module != 0;
  stretches_.has_links |= stretch.forward_from_ns != UINT64_MAX ||
                          (stretch.phase == Phase::kBackward && contexts_.stack_phases.has_links());
  stretches_.all.push_back(stretch);
  open_.reset();
}

// A thread that only fetches data, or writes a log, must not cut the others' passes in two.
bool StretchJoiner::is_beside(const Mark& mark) {
  const bool runs_model = (mark.phase != Phase::kOther && mark.phase != Phase::kData) ||
                          (mark.origin.stack == 0 && mark.origin.gradients == Gradients::kOn);
  if (runs_model) main_threads_.insert(mark.thread);
  return !runs_model && open_ && main_threads_.contains(open_->stretch.thread) &&
         open_->stretch.phase != Phase::kOther && !main_threads_.contains(mark.thread);
}

bool StretchJoiner::continues(const Open& open, const Mark& mark) {
  const Stretch& stretch = open.stretch;
  if (mark.begins_exactly || mark.phase != stretch.phase || mark.is_pass != stretch.is_pass ||
      mark.updates != stretch.updates)
    return false;
  if (mark.phase != Phase::kOther && mark.phase != Phase::kForward) return true;
  if (mark.stack != stretch.stack || mark.module != stretch.module) return false;
  // The wait for a copy goes with it.
  if (!mark.is_pass) return mark.uploads == stretch.uploads || mark.waits;

  // Nothing need lie between two passes, so the next begins where the first operator comes again. But one
  // line can call an operator twice, unless it is the framework's own.
  const NameId begun = signatures_.of(mark.signature).begun;
  if (stretch.begins_exactly || begun == 0 ||
      open.first_work != WorkKey(mark.origin.stack, mark.origin.module, begun))
    return true;
  const Stacks& stacks = contexts_.stacks;
  return !open.has_moved_on &&
         !contains(stacks.place(stacks.tree().label(mark.origin.stack)).file, "torch/nn/");
}

// A part of a model may switch them off for itself.
Gradients StretchJoiner::gradients_of(const Open& open) const {
  if (open.on != 0) return Gradients::kOn;
  if (open.off > open.in_function) return Gradients::kOff;
  if (open.in_function == 0 || !contexts_.stack_phases.has_links()) return Gradients::kUnknown;
  return contexts_.stack_phases.is_linked(open.stretch.stack) ? Gradients::kOn : Gradients::kOff;
}

}  // namespace gputap::model
