#include "model/contexts.h"

#include <algorithm>
#include <map>

namespace gputap::model {

Contexts::Contexts(const trace::Trace& trace) : names(trace), range_names(trace) {
  std::vector<Frame> frames = trace.all<Frame>();
  // A parent's id is the lower, so a damaged file cannot make a circle.
  std::ranges::stable_sort(frames, {}, [](const Frame& frame) { return std::pair(frame.process, frame.id); });
  boost::unordered_flat_map<std::tuple<uint32_t, uint32_t, uint32_t>, PlaceId> places;
  for (const Frame& frame : frames) {
    const uint64_t key = uint64_t{frame.process} << 32 | frame.id;
    if (frame.kind == FrameKind::kRange) {
      const RangesId node =
          ranges.child(ranges_of(frame.process, frame.parent), range_names.of(frame.function));
      range_frames_[key] = node;
      continue;
    }
    const StringId file = frame.file ? frame.file : frame.module;
    const auto [place, is_new] = places.try_emplace({file.id, frame.function.id, *frame.line});
    if (is_new) {
      place->second =
          stacks.add({std::string(trace.string(file)),
                      std::string(frame.function ? names[names.of(frame.function)] : ""), frame.line});
    }
    const StackId stack = stacks.push(stack_of(frame.process, frame.parent), place->second);
    stack_frames_[key] = stack;
  }
}

void Contexts::merge_ranges_named(const std::set<std::string, std::less<>>& step_names) {
  std::map<std::string, RangeNameId> shared;
  for (RangeNameId name = 0; name < range_names.size(); ++name) {
    const std::string plain = step_names.empty() ? "" : without_ids(range_names[name]);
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

std::vector<RangeNameId> Contexts::range_path(const Context& context) const {
  std::vector<RangeNameId> path = ranges.path(context.ranges);
  for (const RangeNameId name : ranges.path(context.captured_ranges)) path.push_back(name);
  return path;
}

std::vector<RangeNameId> Contexts::open_ranges(const Context& context) const {
  std::vector<RangeNameId> open = range_path(context);
  std::ranges::sort(open);
  open.erase(std::unique(open.begin(), open.end()), open.end());
  return open;
}

Site Contexts::site(const Context& context) const {
  Site site{.place = stacks.place(stacks.line_of(context.stack)),
            .operation = std::string(names[context.operation])};
  for (const PlaceId place : stacks.tree().path(context.stack)) site.stack.push_back(stacks.place(place));
  for (const RangeNameId name : range_path(context))
    site.ranges.append(site.ranges.empty() ? "" : " > ") += range_names[name];
  return site;
}

}  // namespace gputap::model
