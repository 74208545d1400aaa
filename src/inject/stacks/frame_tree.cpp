#include "inject/stacks/frame_tree.h"

#include <algorithm>
#include <string>

#include "inject/core/agent.h"
#include "inject/stacks/modules.h"
#include "inject/stacks/native.h"

namespace gputap::inject {
namespace {

// The recorder numbers frames of its own from here.
constexpr uint32_t kIdLimit = uint32_t{1} << 30;
// Each layer of a model has stacks of its own.
constexpr size_t kRecentWithModules = 16384;

uint64_t hash_of(uint32_t parent, const FrameText& text) {
  const std::hash<std::string> hash;
  return mix(0, parent, hash(text.file), hash(text.function), *text.line, text.address,
             hash(text.module.path), hash(text.module.type), text.gradients, text.forward,
             hash(text.forward_operator));
}

uint64_t hash_of(std::span<const RawFrame> frames) {
  uint64_t hash = 0;
  for (const RawFrame& frame : frames) {
    hash = mix(hash, mix(frame.code, 0) + (uint64_t{frame.stamp} << 32 | frame.offset));
    if (const RawModule& module = frame.module; module.object != 0)
      hash = mix(hash, module.object, uint64_t{module.stamp} << 8 | static_cast<uint8_t>(module.gradients));
  }
  return hash;
}

std::optional<FrameText> describe_python(const RawStack& stack, size_t index, python::LongTables& tables) {
  const RawFrame& frame = stack.frames[index];
  std::optional<FrameText> text = stack.interpreter->describe(frame, stack.owner, tables);
  if (!text) return text;
  if (frame.module.object != 0) {
    text->module = per_process<ModuleNames>().name(stack.interpreter->layout(), stack.frames.subspan(index));
    text->gradients = frame.module.gradients;
  } else if (stack.owner == python::Owner::kThisThread && calls_module(*text)) {
    python::module_call_code = frame.code;
  }
  return text;
}

}  // namespace

std::optional<uint32_t> FrameTree::child(uint32_t parent, const RawStack& stack, size_t index,
                                         python::LongTables& tables) {
  const RawFrame& frame = stack.frames[index];
  const Site site{frame.code, frame.offset, parent, frame.module};
  std::unique_lock lock(mutex_);
  if (const auto known = by_site_.find(site); known != by_site_.end() && known->second.stamp == frame.stamp)
    return known->second.id;
  // Writing can wait for the recorder. Two threads may then number one frame twice, which does no harm.
  lock.unlock();

  const SystemCallScope scope;
  std::optional<uint32_t> id = parent;
  if (frame.offset == RawFrame::kNative) {
    if (const std::optional<FrameText> text = native::describe(frame)) id = number(parent, *text);
  } else if (const std::optional<FrameText> text = describe_python(stack, index, tables)) {
    if (text->line) id = number(parent, *text);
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

std::optional<uint32_t> FrameTree::number(uint32_t parent, const FrameText& text) {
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
                                                  .kind = text.kind,
                                                  .layer = out.text(text.module.path),
                                                  .layer_class = out.text(text.module.type),
                                                  .gradients = text.gradients,
                                                  .forward = text.forward,
                                                  .forward_operator = out.text(text.forward_operator)}))
    return std::nullopt;
  lock.lock();
  return by_text_.try_emplace(key, id).first->second;
}

uint32_t StackPath::number(const RawStack& stack) {
  if (stack.frames.empty()) return stack.root;
  if (const uint32_t epoch = FrameTree::epoch(); epoch != epoch_) [[unlikely]] {
    epoch_ = epoch;
    path_.clear();
    recent_.assign(recent_.size(), {});
  }
  const size_t hash = hash_of(stack.frames);
  if (python::module_call_code.load(std::memory_order_relaxed) != 0) recent_.resize(kRecentWithModules);
  Recent& recent = recent_[(hash + stack.root) & (recent_.size() - 1)];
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
    const auto index = static_cast<size_t>(stack.frames.rend() - frame - 1);
    const std::optional<uint32_t> child = per_process<FrameTree>().child(id, stack, index, tables_);
    if (!child) return std::nullopt;
    id = *child;
    path_.emplace_back(*frame, id);
  }
  return id;
}

}  // namespace gputap::inject
