#include "inject/frameworks/open_operators.h"

#include <algorithm>
#include <atomic>

#include "inject/stacks/stacks.h"
#include "schema/torch_operators.h"

namespace gputap::inject::torch {
namespace {

// Only those that never ended pile up so high.
constexpr size_t kMaxOpen = 1024;
constexpr size_t kMaxKeptTexts = 16384;

Maybe64 sequence_of(const Library& library, const Record* record) {
  // -1 is none in both.
  return library.layout ? Maybe64(field_at<uint64_t>(record, library.layout->sequence)) : Maybe64();
}

}  // namespace

const OpenOperators::Open* OpenOperators::node() const {
  const auto found =
      std::find_if(open_.rbegin(), open_.rend(), [](const Open& each) { return each.is_node; });
  return found != open_.rend() ? &*found : nullptr;
}

void OpenOperators::start(const Library& library, const Record* record, Scope scope, Wanted wanted) {
  if (open_.size() == kMaxOpen) *this = {};
  std::string_view name = library.name(record);
  const bool is_around_node = name.starts_with(kAroundNode);
  if (is_around_node) name.remove_prefix(kAroundNode.size());
  open_.push_back({record, names_.size(), inputs_.size(), is_around_node || scope == Scope::kBackwardNode});
  names_.append(name).push_back('\0');
  if (is_around_node) {
    ++nodes_begun_;
    return;
  }
  if (scope == Scope::kBackwardNode) {
    start_node(library, record);
  } else {
    if (library.layout) copy_inputs(*library.layout, record, name, inputs_);
    if (wanted.links) link_operator(library, record, wanted.rows);
  }
  if (!wanted.rows) return;
  open_.back().row.sequence = sequence_of(library, record);
  begin_row();
}

void OpenOperators::start_node(const Library& library, const Record* record) {
  // AccumulateGrad has no number. It runs right after the node that gave it its gradient.
  if (const Maybe64 sequence = sequence_of(library, record)) {
    latest_link_ = per_process<ForwardLinks>().find(
        field_at<uint64_t>(record, library.layout->sequence + Layout::kForwardThread), *sequence);
  }
  open_.back().link = latest_link_;
  if (open_.size() > 1 && open_.end()[-2].is_node) open_.end()[-2].link = latest_link_;
}

void OpenOperators::link_operator(const Library& library, const Record* record, bool has_row) {
  Open& own = open_.back();
  const Maybe64 sequence = sequence_of(library, record);
  const Open* outer = open_.size() > 1 && !open_.end()[-2].is_node ? &open_.end()[-2] : nullptr;
  if (outer != nullptr) own.link = outer->link;
  // No Python runs between one of PyTorch's own operators and those inside it.
  const bool is_inside_aten =
      outer != nullptr && outer->row.begin && std::string_view(&names_[outer->name]).starts_with("aten::");
  if (has_row) own.row.frame = is_inside_aten ? outer->row.frame : current_stack();
  if (!sequence) return;
  auto& links = per_process<ForwardLinks>();
  if (own.link.name == nullptr)
    own.link = {has_row ? own.row.frame : current_stack(), links.keep(&names_[own.name])};
  links.add(library.this_thread(), *sequence, own.link);
}

Signatures::Link OpenOperators::link_at(size_t depth, uint32_t parent) const {
  const size_t end = depth + 1 < open_.size() ? open_[depth + 1].inputs : inputs_.size();
  return {parent, &names_[open_[depth].name], std::span(inputs_).first(end).subspan(open_[depth].inputs)};
}

uint32_t OpenOperators::with_node(uint32_t frame) const {
  const Open* inside = node();
  if (inside == nullptr) return frame;
  // Checkpointing runs forward operators again inside whichever node first needs them, and they have their
  // own line and module.
  const ForwardLink link = open_.back().link.name != nullptr ? open_.back().link : inside->link;
  return backward_frame(frame, &names_[inside->name], link.frame, link.name != nullptr ? link.name : "");
}

OpenOperators::Seen OpenOperators::give_work(uint32_t frame, bool is_kernel, bool may_be_learned) {
  Seen seen{{with_node(frame)}};
  // A node stands only for work that no operator inside it gives.
  const Open* inside = node();
  const size_t first =
      inside == nullptr ? 0 : std::min(static_cast<size_t>(inside - open_.data()) + 1, open_.size() - 1);
  auto& signatures = per_process<Signatures>();
  for (size_t depth = first; depth < open_.size(); ++depth) {
    Signatures::Link link = link_at(depth, seen.origin.signature);
    const bool counts = is_kernel || !multiplies(link.name);
    link.position =
        counts && !std::exchange(open_[depth].has_given_work, true) ? Position::kFirst : Position::kLater;
    seen.origin.signature = signatures.number(link);
    link.observation = Observation::kLearned;
    if (may_be_learned && depth + 1 == open_.size()) seen.learned_signature = signatures.number(link);
  }
  return seen;
}

void OpenOperators::begin_row() {
  static std::atomic<uint64_t> last_id{0};
  const size_t depth = open_.size() - 1;
  Open& own = open_[depth];
  if (own.is_node) own.row.frame = current_stack();
  const uint32_t parent =
      depth == 0 || own.is_node || open_[depth - 1].is_node ? 0 : open_[depth - 1].row.signature;
  own.row.signature = per_process<Signatures>().number(link_at(depth, parent));
  own.row.id = ++last_id;
  own.row.begin = now();
}

void OpenOperators::write_row() {
  Operator row = open_.back().row;
  row.end = now();
  row.frame = with_node(row.frame);
  const Signatures::Link link = link_at(open_.size() - 1, 0);
  if (texts_.size() == kMaxKeptTexts) texts_.clear();
  const auto [entry, is_new] = texts_.try_emplace(row.signature);
  InputTexts& texts = entry->second;
  if (is_new) texts = describe_inputs(link.inputs);
  if (Writer out; out) {
    row.name = out.text(&names_[open_.back().name]);
    row.shapes = out.text(texts.shapes);
    row.types = out.text(texts.types);
    out.write(row);
  }
}

void OpenOperators::end(const Record* record) {
  // Python's own can end out of order, or on another thread.
  if (std::none_of(open_.rbegin(), open_.rend(), [&](const Open& each) { return each.record == record; }))
    return;
  for (bool is_done = false; !is_done; open_.pop_back()) {
    const Open& own = open_.back();
    is_done = own.record == record;
    if (own.row.begin) write_row();
    names_.resize(own.name);
    inputs_.resize(own.inputs);
  }
}

}  // namespace gputap::inject::torch
