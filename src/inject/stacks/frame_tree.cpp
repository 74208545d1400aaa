#include "inject/stacks/frame_tree.h"

#include <algorithm>
#include <string_view>

#include "inject/core/agent.h"
#include "inject/stacks/native.h"

namespace gputap::inject {
namespace {

// The recorder numbers frames of its own from here.
constexpr uint32_t kIdLimit = uint32_t{1} << 30;

size_t hash_of_bytes(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

uint64_t hash_of(uint32_t parent, const FrameText& text) {
  const std::hash<std::string> hash;
  const std::array<uint64_t, 5> parts{parent, hash(text.file), hash(text.function), *text.line, text.address};
  return hash_of_bytes(std::as_bytes(std::span(parts)));
}

}  // namespace

std::optional<uint32_t> FrameTree::child(uint32_t parent, const RawFrame& frame, const RawStack& stack,
                                         python::LongTables& tables) {
  const Site site{frame.code, frame.offset, parent};
  std::unique_lock lock(mutex_);
  if (const auto known = by_site_.find(site); known != by_site_.end() && known->second.stamp == frame.stamp)
    return known->second.id;
  // Writing can wait for the recorder. Two threads may then number one frame twice, which does no harm.
  lock.unlock();

  const SystemCallScope scope;
  std::optional<uint32_t> id = parent;
  if (frame.offset == RawFrame::kNative) {
    if (const std::optional<FrameText> text = native::describe(frame))
      id = number(parent, *text, FrameKind::kNative);
  } else if (const std::optional<FrameText> text = stack.interpreter->describe(frame, stack.owner, tables)) {
    if (text->line) id = number(parent, *text, FrameKind::kPython);
  } else {
    id.reset();
  }
  // A sample can read code that is already freed, whose text must not pass to a call from its successor.
  if (!id || stack.owner == python::Owner::kOtherThread) return id;
  lock.lock();
  if (by_site_.size() >= wire::kMaxFrames) by_site_.clear();
  by_site_[site] = {frame.stamp, *id};
  return id;
}

std::optional<uint32_t> FrameTree::number(uint32_t parent, const FrameText& text, FrameKind kind) {
  const uint64_t key = hash_of(parent, text);
  std::unique_lock lock(mutex_);
  if (const auto known = by_text_.find(key); known != by_text_.end()) return known->second;
  if (last_id_ + 1 == kIdLimit) return std::nullopt;
  const uint32_t id = ++last_id_;
  if (id % wire::kMaxFrames == 0) {
    by_site_.clear();
    by_text_.clear();
    ++current_epoch;
  }
  lock.unlock();

  if (id + 1 == kIdLimit)
    notice("the program has had " + std::to_string(id) + " frames, so calls from new places have no stack");
  if (Writer out; !out || !out.write_detail(Frame{.address = text.address,
                                                  .id = id,
                                                  .parent = parent,
                                                  .file = out.text(text.file),
                                                  .function = out.text(text.function),
                                                  .line = text.line,
                                                  .kind = kind}))
    return std::nullopt;
  lock.lock();
  return by_text_.try_emplace(key, id).first->second;
}

uint32_t StackPath::number(const RawStack& stack) {
  if (stack.frames.empty()) return stack.root;
  if (const uint32_t epoch = FrameTree::epoch(); epoch != epoch_) [[unlikely]] {
    epoch_ = epoch;
    path_.clear();
    recent_.fill({});
  }
  static_assert(std::has_unique_object_representations_v<RawFrame>);
  const size_t hash = hash_of_bytes(std::as_bytes(stack.frames));
  Recent& recent = recent_[(hash + stack.root) % recent_.size()];
  if (recent.hash == hash && recent.root == stack.root) return recent.id;
  const std::optional<uint32_t> id = look_up(stack);
  if (id) recent = {hash, stack.root, *id};
  return id.value_or(0);
}

std::optional<uint32_t> StackPath::look_up(const RawStack& stack) {
  if (std::exchange(root_, stack.root) != stack.root) path_.clear();
  auto frame = stack.frames.rbegin();
  auto shared = path_.begin();
  while (shared != path_.end() && frame != stack.frames.rend() && shared->first == *frame) ++shared, ++frame;
  path_.erase(shared, path_.end());
  uint32_t id = path_.empty() ? stack.root : path_.back().second;
  for (; frame != stack.frames.rend(); ++frame) {
    const std::optional<uint32_t> child = per_process<FrameTree>().child(id, *frame, stack, tables_);
    if (!child) return std::nullopt;
    id = *child;
    path_.emplace_back(*frame, id);
  }
  return id;
}

}  // namespace gputap::inject
