#include "inject/stacks/python.h"

#include <utility>

#include "inject/stacks/code_stamps.h"
#include "inject/stacks/python_memory.h"

namespace gputap::inject::python {
namespace {

// Owners from this one up mark where C entered the interpreter.
constexpr uint8_t kOwnedByInterpreter = 3;
// From 3.14 a frame keeps flags in the low bits of its references.
constexpr uintptr_t kReferenceFlags = 3;

constexpr size_t kLongTableBytes = 1024;
// What a sample reads may be no line table at all.
constexpr size_t kMaxSampledTableBytes = size_t{16} << 20;

// Where the thread-local bytecode numbered `index` begins.
template <Owner owner>
uintptr_t thread_bytecode(uintptr_t code, const Layout& layout, uint32_t index) {
  // Another thread may replace the list with a longer one, and free it without waiting for this one, which
  // has left the interpreter for the call.
  while (true) {
    const uintptr_t list = follow<owner, __ATOMIC_ACQUIRE>(code, layout.code.tlbc);
    const uintptr_t entry = follow<owner, __ATOMIC_ACQUIRE>(list, sizeof(uintptr_t) * (size_t{1} + index));
    if (follow<owner>(code, layout.code.tlbc) == list) return entry;
  }
}

template <Owner owner>
uintptr_t innermost_frame(const Layout& layout, uintptr_t thread_state) {
  return follow<owner>(
      layout.thread.cframe != 0 ? follow<owner>(thread_state, layout.thread.cframe) : thread_state,
      layout.thread.current_frame);
}

template <Owner owner>
size_t walk_frames(const Layout& layout, uintptr_t code_type, uintptr_t thread_state,
                   std::span<RawFrame> frames) {
  const Layout::Frame at = layout.frame;
  const size_t type = layout.type;
  const size_t code_size = layout.code.size;
  const uintptr_t module_call = module_call_code.load(std::memory_order_relaxed);
  uintptr_t next = innermost_frame<owner>(layout, thread_state);
  RawFrame* out = frames.data();
  RawFrame* const end = out + frames.size();
  // Frames that change meanwhile can form a circle.
  for (size_t steps = 3 * frames.size(); next != 0 && out != end && steps != 0; --steps) {
    const Object<owner> frame(next, std::max(at.owner + 1, at.instruction + sizeof(uintptr_t)));
    if (!frame) return 0;
    const uintptr_t address = std::exchange(next, frame.word(at.previous));
    if (at.owner != 0 && frame.as(at.owner, uint8_t{}) >= kOwnedByInterpreter) continue;
    const uintptr_t code = frame.word(at.code) & ~kReferenceFlags;
    if (follow<owner>(code, type) != code_type) return 0;
    uint64_t offset = frame.word(at.instruction) - code - code_size;
    if (at.owner == 0) {
      offset = static_cast<uint64_t>(int64_t{frame.as(at.instruction, int32_t{})} * 2);
    } else if (at.tlbc_index != 0) {
      if (const uint32_t index = frame.as(at.tlbc_index, uint32_t{}); index != 0)
        offset = frame.word(at.instruction) - thread_bytecode<owner>(code, layout, index);
    }
    // A frame that has not begun lies before its first instruction.
    if (offset >= RawFrame::kNative) continue;
    *out = {code, static_cast<uint32_t>(offset), code_stamps.of(code)};
    if (code == module_call)
      out->module = module_at<owner>(follow<owner>(address, at.locals) & ~kReferenceFlags, layout);
    ++out;
  }
  return static_cast<size_t>(out - frames.data());
}

template <Owner owner>
std::optional<std::string> read_bytes(uintptr_t address, const Layout& layout) {
  const Object<owner> object(address, layout.type + kBytesData);
  if (!object) return std::nullopt;
  const size_t length = object.word(layout.type + kObjectLength);
  if (owner == Owner::kOtherThread && length > kMaxSampledTableBytes) return std::nullopt;
  std::string bytes(length, '\0');
  if (!copy<owner>(address + layout.type + kBytesData, bytes.data(), length)) return std::nullopt;
  return bytes;
}

template <Owner owner>
std::optional<FrameText> describe_frame(const Layout& layout, const RawFrame& frame, LongTables& tables) {
  const Object<owner> code(frame.code, layout.code.size);
  if (!code) return std::nullopt;
  FrameText text{read_string<owner>(code.word(layout.code.file), layout),
                 read_string<owner>(code.word(layout.code.name), layout)};
  const auto known = std::ranges::find_if(tables.entries, [&](const LongTables::Entry& entry) {
    return entry.code == frame.code && entry.stamp == frame.stamp;
  });
  if (known != tables.entries.end()) {
    text.line = known->lines.line_at(frame.offset);
  } else if (const std::optional<std::string> table =
                 read_bytes<owner>(code.word(layout.code.line_table), layout)) {
    const auto decode = layout.has_frame_objects() ? LineTable::from_pairs : LineTable::from_locations;
    LineTable lines = decode(*table, code.as(layout.code.first_line, uint32_t{}));
    text.line = lines.line_at(frame.offset);
    if (table->size() >= kLongTableBytes)
      tables.entries[tables.next++ % tables.entries.size()] = {frame.code, frame.stamp, std::move(lines)};
  } else {
    return std::nullopt;
  }
  // Code that was freed meanwhile may have given parts of its successor.
  if (owner == Owner::kOtherThread && code_stamps.of(frame.code) != frame.stamp) return std::nullopt;
  return text;
}

}  // namespace

std::optional<Interpreter> Interpreter::recognize(const Symbols& symbols, std::string_view version) {
  // Alphas, betas and forks have a suffix, and may have moved the fields.
  if (sizeof(void*) != 8 || version.find_first_not_of("0123456789.rc+") != std::string_view::npos ||
      symbols.this_thread_state == nullptr || symbols.code_type == nullptr)
    return std::nullopt;
  const auto field = [&](size_t offset) {
    return follow<Owner::kThisThread>(reinterpret_cast<uintptr_t>(symbols.code_type), offset);
  };
  // A build whose objects have other headers, as with Py_TRACE_REFS before 3.13, fits no row.
  for (const Layout& layout : kLayouts) {
    if (version.starts_with(layout.version) && pointer_to(field(layout.type)) == symbols.type_type &&
        field(layout.type + kTypeBasicSize) == layout.code.size)
      return Interpreter(symbols, layout);
  }
  return std::nullopt;
}

size_t Interpreter::walk(uintptr_t thread_state, Owner owner, std::span<RawFrame> frames) const {
  const auto code_type = reinterpret_cast<uintptr_t>(symbols_.code_type);
  if (owner == Owner::kThisThread)
    return walk_frames<Owner::kThisThread>(layout_, code_type, thread_state, frames);
  const uint32_t before = code_stamps.latest();
  frames = frames.first(walk_frames<Owner::kOtherThread>(layout_, code_type, thread_state, frames));
  const uint32_t freed = code_stamps.latest() - before;
  // A frame whose code was freed during the walk has returned, and so have those that it called.
  const auto returned = std::find_if(frames.rbegin(), frames.rend(),
                                     [&](const RawFrame& frame) { return frame.stamp - before - 1 < freed; });
  return static_cast<size_t>(std::shift_left(frames.begin(), frames.end(), frames.rend() - returned) -
                             frames.begin());
}

[[gnu::hot]] Fingerprint Interpreter::fingerprint(uintptr_t thread_state) const {
  using enum Owner;
  const Layout::Frame at = layout_.frame;
  const uintptr_t module_call = module_call_code.load(std::memory_order_relaxed);
  uint64_t hash = 0;
  uintptr_t innermost_module = 0;
  uintptr_t next = innermost_frame<kThisThread>(layout_, thread_state);
  for (size_t steps = 3 * kMaxStackDepth; next != 0 && steps != 0; --steps) {
    const Object<kThisThread> frame(next, 0);
    next = frame.word(at.previous);
    if (at.owner != 0 && frame.as(at.owner, uint8_t{}) >= kOwnedByInterpreter) continue;
    const uintptr_t code = frame.word(at.code) & ~kReferenceFlags;
    hash = mix(hash, code + (uint64_t{frame.as(at.instruction, uint32_t{})} << 32));
    if (code != module_call) continue;
    const uintptr_t module = frame.word(at.locals) & ~kReferenceFlags;
    hash = mix(hash, module);
    if (innermost_module == 0) innermost_module = module;
  }
  if (innermost_module == 0) return {hash};
  return {mix(hash, module_at<kThisThread>(innermost_module, layout_).stamp), true};
}

std::optional<FrameText> Interpreter::describe(const RawFrame& frame, Owner owner, LongTables& tables) const {
  return owner == Owner::kThisThread ? describe_frame<Owner::kThisThread>(layout_, frame, tables)
                                     : describe_frame<Owner::kOtherThread>(layout_, frame, tables);
}

}  // namespace gputap::inject::python
