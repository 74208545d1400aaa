#include "timeline/model_labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/operator_inputs.h"
#include "timeline/titles.h"

namespace gputap::timeline {
namespace {

enum PathKind : uint8_t { kFramePath, kOwnFramePath, kModulePath, kChainPath, kNamePath, kPhasePath };

}  // namespace

LabelId ModelLabels::once(LabelKind kind, uint32_t id, const auto& make) {
  return index_.intern(intern_key(kind, id), make);
}

ModelLabels::Path ModelLabels::path_once(uint8_t kind, uint32_t id, const auto& fill) {
  if (id == 0) return {};
  const auto [entry, is_new] = paths_.try_emplace(uint64_t{kind} << 32 | id);
  if (is_new) {
    fill(entry->second);
    std::ranges::reverse(entry->second);
  }
  return entry->second;
}

LabelId ModelLabels::frame(model::StackId stack) {
  const model::Stacks& stacks = model_.stacks();
  std::vector<model::StackId> nodes;
  for (; stack != 0; stack = stacks.tree().parent(stack)) nodes.push_back(stack);
  LabelId caller = 0;
  for (; !nodes.empty(); nodes.pop_back()) {
    const model::PlaceId place = stacks.tree().label(nodes.back());
    caller = once(LabelKind::kUserFrame, nodes.back(),
                  [&] { return add_frame(index_, stacks.place(place), stacks.is_users(place), caller); });
  }
  return caller;
}

ModelLabels::Path ModelLabels::frames(model::StackId stack) {
  return path_once(kFramePath, stack, [&](std::vector<LabelId>& path) {
    frame(stack);
    for (model::StackId node = stack; node != 0; node = model_.stacks().tree().parent(node))
      path.push_back(once(LabelKind::kUserFrame, node, [] { return 0; }));
  });
}

ModelLabels::Path ModelLabels::own_frames(model::StackId stack) {
  return path_once(kOwnFramePath, stack, [&](std::vector<LabelId>& path) {
    const model::Stacks& stacks = model_.stacks();
    for (model::StackId node = stack; node != 0; node = stacks.tree().parent(node)) {
      const model::PlaceId place = stacks.tree().label(node);
      if (stacks.is_users(place) || node == stacks.site_of(stack) ||
          (path.empty() && place == stacks.library_line_of(stack)))
        path.push_back(frame(node));
    }
  });
}

ModelLabels::Path ModelLabels::modules(model::ModuleId module) {
  return path_once(kModulePath, module, [&](std::vector<LabelId>& path) {
    for (model::ModuleId id = module; id != 0; id = model_.modules()[id].parent) {
      const model::Module& each = model_.modules()[id];
      if (each.class_name.empty()) continue;
      model::ModuleId caller = each.parent;
      while (caller != 0 && model_.modules()[caller].class_name.empty())
        caller = model_.modules()[caller].parent;
      const std::string outer = model_.modules()[caller].path + ".";
      const size_t cut = each.path.starts_with(outer) ? outer.size() : 0;
      path.push_back(once(LabelKind::kModule, id, [&] {
        return index_.add({LabelKind::kModule, each.path, each.path.substr(cut), each.class_name});
      }));
    }
  });
}

LabelId ModelLabels::shaped_operator(model::SignatureId link) {
  const model::ShapedId id = model_.signatures().shaped_of(link);
  return once(LabelKind::kOperator, id, [&] {
    const model::ShapedOperator& shaped = model_.signatures().shaped(id);
    return index_.add({LabelKind::kOperator, model_.names()[shaped.name], {}, inputs_text(shaped)});
  });
}

ModelLabels::Path ModelLabels::operators(model::SignatureId chain, model::NameId otherwise) {
  if (chain == 0) {
    return path_once(kNamePath, otherwise, [&](std::vector<LabelId>& path) {
      path = {once(LabelKind::kCall, otherwise, [&] {
        return index_.add({LabelKind::kOperator, model_.names()[otherwise]});
      })};
    });
  }
  return path_once(kChainPath, chain, [&](std::vector<LabelId>& path) {
    model::SignatureId outermost = chain;
    while (model_.signatures().parent(outermost) != 0) outermost = model_.signatures().parent(outermost);
    path = {shaped_operator(chain)};
    if (outermost != chain) path.push_back(shaped_operator(outermost));
  });
}

ModelLabels::Path ModelLabels::phase(model::Phase phase) {
  const auto id = static_cast<uint32_t>(phase);
  return path_once(kPhasePath, id, [&](std::vector<LabelId>& path) {
    path = {once(LabelKind::kPhase, id, [&] { return index_.add({LabelKind::kPhase, key_of(phase)}); })};
  });
}

LabelId ModelLabels::step(model::StepId step) {
  return once(LabelKind::kStep, step, [&] {
    return index_.add({LabelKind::kStep, fmt::format("step {}", step)});
  });
}

LabelId ModelLabels::collective(const std::string& title, model::NameId kernel) {
  if (title.empty())
    return once(LabelKind::kCommunication, kernel, [&] {
      return index_.add({LabelKind::kCommunication, model_.names()[kernel]});
    });
  LabelId& known = collectives_[title];
  if (known == 0) known = index_.add({LabelKind::kCommunication, title});
  return known;
}

LabelId ModelLabels::idle(const analysis::Cause& cause, analysis::RowId id) {
  return once(LabelKind::kIdle, id, [&] {
    const model::Stacks& stacks = model_.stacks();
    const model::Place& place = stacks.place(stacks.line_of(cause.context.stack));
    std::string name(title_of(cause.category));
    if (cause.name != 0) name += fmt::format(" ({})", model_.names()[cause.name]);
    if (cause.evidence == model::Evidence::kInferred) name += ", inferred";
    std::string brief(title_of(cause.category).substr(std::string_view("idle: ").size()));
    if (place.line)
      brief += fmt::format("  {}:{}", place.file.substr(place.file.rfind('/') + 1), *place.line);
    return index_.add(
        {LabelKind::kIdle, name, brief, key_of(cause.category), {}, frame(cause.context.stack)});
  });
}

std::string inputs_text(const model::ShapedOperator& shaped) {
  std::string text;
  for (const model::OperatorInput& input : inputs_of(shaped)) {
    if (input.sizes.empty()) continue;
    const char* before = text.empty() ? "" : ", ";
    for (const uint64_t size : input.sizes) text.append(std::exchange(before, "x")) += std::to_string(size);
    if (!input.dtype.empty()) text.append(" ") += input.dtype;
  }
  return text;
}

void PathTrack::see(ModelLabels::Path path, trace::Interval time, size_t kept) {
  if (path.empty() && open_.empty()) return;
  size_t shared = 0;
  while (shared < std::min({kept, path.size(), open_.size()}) && open_[shared].first == path[shared])
    ++shared;
  close(shared);
  for (const LabelId label : path.subspan(shared)) open_.emplace_back(label, std::max(time.begin, end_));
  extend(time.end);
}

void PathTrack::close(size_t kept) {
  for (; open_.size() > kept; open_.pop_back())
    track_.add_to_row(open_.size() - 1, {open_.back().second, end_}, open_.back().first);
}

}  // namespace gputap::timeline
