#include "model/contexts.h"

#include <algorithm>
#include <functional>
#include <map>

#include "trace/name_ids.h"

namespace gputap::model {

Contexts::Contexts(const trace::Trace& trace) : names(trace), range_names(trace) {
  std::vector<const Frame*> of_stacks;
  std::vector<const Frame*> of_ranges;
  for (const Frame& frame : trace.all<Frame>())
    (frame.kind == FrameKind::kRange ? of_ranges : of_stacks).push_back(&frame);
  origins_ = read_origins(trace, std::move(of_stacks), *this);
  recorded_signatures_ = read_signatures(trace, *this);
  range_frames_ = {std::move(of_ranges), [&](const Frame& frame) { return range_names.of(frame.function); },
                   std::bind_front(&Tree::child, &ranges)};
}

PlaceId Contexts::add_node(std::string_view name) {
  const PlaceId node = stacks.add({.function = std::string(name)});
  stack_phases.set_role(node, FrameRole::kRunsBackward);
  return node;
}

StackId Contexts::push(StackId caller, PlaceId place) {
  const StackId stack = stacks.push(caller, place);
  stack_phases.catch_up(stacks);
  return stack;
}

void Contexts::merge_ranges_named(const std::set<std::string, std::less<>>& step_names) {
  std::map<std::string, trace::RangeNameId> shared;
  for (trace::RangeNameId name = 0; name < range_names.size(); ++name) {
    const std::string plain = step_names.empty() ? "" : trace::without_ids(range_names[name]);
    merged_names_.push_back(name);
    if (!step_names.contains(plain)) continue;
    const auto [entry, is_new] = shared.try_emplace(plain, name);
    if (is_new && plain != range_names[name]) entry->second = range_names.add(plain);
    merged_names_.back() = entry->second;
  }
  merged_ = {0};
  for (RangesId node = 1; node < ranges.size(); ++node)
    merged_.push_back(ranges.child(merged_[ranges.parent(node)], merged_names_[ranges.label(node)]));
}

std::vector<trace::RangeNameId> Contexts::range_path(const Context& context) const {
  std::vector<trace::RangeNameId> path = ranges.path(context.ranges);
  for (const trace::RangeNameId name : ranges.path(context.captured_ranges)) path.push_back(name);
  return path;
}

std::vector<trace::RangeNameId> Contexts::open_ranges(const Context& context) const {
  std::vector<trace::RangeNameId> open = range_path(context);
  std::ranges::sort(open);
  open.erase(std::unique(open.begin(), open.end()), open.end());
  return open;
}

Site Contexts::site(const Context& context) const {
  Site site{.place = stacks.place(stacks.line_of(context.stack)),
            .operation = std::string(names[context.operation]),
            .forward_operation = std::string(names[context.forward_operation]),
            .module = modules[context.module].path,
            .phase = context.phase};
  for (const PlaceId place : stacks.tree().path(context.stack)) site.stack.push_back(stacks.place(place));
  for (const trace::RangeNameId name : range_path(context))
    site.ranges.append(site.ranges.empty() ? "" : " > ") += range_names[name];
  return site;
}

}  // namespace gputap::model
