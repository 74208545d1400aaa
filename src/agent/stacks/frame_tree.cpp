#include "agent/stacks/frame_tree.h"

#include <algorithm>
#include <string_view>

#include "agent/agent.h"
#include "agent/stacks/native.h"

namespace gputap::agent {

uint32_t FrameTree::child(uint32_t parent, const RawFrame& frame, python::Owner owner) {
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find({frame, parent}); known != known_.end()) [[likely]] {
    return known->second;
  }
  // Samples fall anywhere in a program, and must leave room for its launches.
  const bool is_sample = owner == python::Owner::kOtherThread;
  if (known_.size() >= wire::kMaxFrames / (is_sample ? 2 : 1)) {
    if (is_sample || std::exchange(has_said_full_, true)) return parent;
    lock.unlock();
    notice("the program has over " + std::to_string(wire::kMaxFrames) +
           " different frames, so new stacks end at the last frame that is known");
    return parent;
  }
  uint32_t id = ++last_id_;
  // Writing can wait for the recorder. Two threads may then number one frame twice, which does no harm.
  lock.unlock();

  const SystemCallScope scope;
  const bool is_native = frame.offset == RawFrame::kNative;
  if (const std::optional<FrameText> text =
          is_native ? native::describe(frame) : python::describe(frame, owner)) {
    Writer out;
    if (!out || !out.write_detail(Frame{.address = text->address,
                                        .id = id,
                                        .parent = parent,
                                        .file = out.text(text->file),
                                        .function = out.text(text->function),
                                        .line = text->line,
                                        .kind = is_native ? FrameKind::kNative : FrameKind::kPython}))
      return parent;
  } else if (is_sample) {
    return parent;
  } else {
    id = parent;
  }
  lock.lock();
  return known_.try_emplace({frame, parent}, id).first->second;
}

uint32_t StackPath::number(uint32_t root, std::span<const RawFrame> frames, python::Owner owner) {
  if (frames.empty()) return root;
  static_assert(std::has_unique_object_representations_v<RawFrame>);
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()});
  Recent& recent = recent_[(hash + root) % recent_.size()];
  if (recent.hash == hash && recent.root == root) return recent.id;
  const uint32_t id = look_up(root, frames, owner);
  // A frame that found no room is tried again.
  if (has_every_frame()) recent = {hash, root, id};
  return id;
}

bool StackPath::has_every_frame() const {
  uint32_t parent = root_;
  return std::ranges::all_of(
      path_, [&](const auto& step) { return std::exchange(parent, step.second) != step.second; });
}

uint32_t StackPath::look_up(uint32_t root, std::span<const RawFrame> frames, python::Owner owner) {
  if (std::exchange(root_, root) != root) path_.clear();
  size_t shared = 0;
  const auto outermost = frames.rbegin();
  while (shared < std::min(path_.size(), frames.size()) &&
         path_[shared].first == outermost[static_cast<ptrdiff_t>(shared)])
    ++shared;
  path_.resize(shared);
  uint32_t id = path_.empty() ? root : path_.back().second;
  for (auto frame = outermost + static_cast<ptrdiff_t>(shared); frame != frames.rend(); ++frame) {
    id = per_process<FrameTree>().child(id, *frame, owner);
    path_.emplace_back(*frame, id);
  }
  return id;
}

}  // namespace gputap::agent
