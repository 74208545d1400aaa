#include "inject/backends/nvtx/xla.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <tuple>

#include "inject/backends/nvtx/schemas.h"
#include "inject/backends/nvtx/xla_sources.h"
#include "inject/stacks/frame_tree.h"
#include "inject/stacks/interpreters.h"
#include "inject/stacks/stacks.h"
#include "schema/xla_titles.h"

namespace gputap::nvtx {
namespace {

constexpr size_t kMaxKnownStacks = size_t{1} << 16;

// Both are registered strings, which never move, or null.
struct XlaRange {
  bool is_module() const { return title != nullptr && is_xla_module(title); }

  const char* title = nullptr;
  const char* sources = nullptr;
};

struct XlaThread {
  // By level.
  std::array<XlaRange, 32> open{};
  // By the thread's own frame, the module's title, and the operation's title and sources.
  std::map<std::tuple<uint32_t, const char*, const char*, const char*>, uint32_t> stacks;
  uint32_t epoch = 0;
};

const char* sources_in(const nvtxEventAttributes_t& event) {
  const auto* payload = std::bit_cast<const Payload*>(event.payload.ullValue);
  if (event.payloadType != kExtendedPayload || payload == nullptr || payload->data == nullptr) return nullptr;
  const Schema* schema = payload_type(xla_domain, payload->schema).schema;
  if (schema == nullptr) return nullptr;
  const char* text = nullptr;
  for (const PayloadType::Member& member : schema->members) {
    if (member.name.ends_with("ource locations") &&
        member.type->kind == PayloadType::Kind::kRegisteredString &&
        member.offset + sizeof text <= payload->size)
      std::memcpy(&text, static_cast<const char*>(payload->data) + member.offset, sizeof text);
  }
  return text;
}

// Outermost first.
std::vector<inject::FrameText> running_frames() {
  using inject::python::Owner;
  std::vector<inject::FrameText> texts;
  std::vector<inject::RawFrame> frames(inject::kMaxStackDepth);
  inject::python::LongTables tables;
  for (const inject::python::Interpreter* interpreter : inject::python::interpreters()) {
    const uintptr_t state = interpreter->this_thread_state();
    for (size_t at = state != 0 ? interpreter->walk(state, Owner::kThisThread, frames) : 0; at != 0; --at) {
      if (auto text = interpreter->describe(frames[at - 1], Owner::kThisThread, tables))
        texts.push_back(std::move(*text));
    }
  }
  return texts;
}

uint32_t number_traced_frames(uint32_t frame, const XlaRange& module, const XlaRange& operation) {
  const inject::SystemCallScope scope;
  const XlaSources traced{module.title, operation.title, module.sources != nullptr ? module.sources : "",
                          operation.sources};
  for (const inject::FrameText& text : frames_inside_jit(traced, running_frames()))
    frame = inject::per_process<inject::FrameTree>().number(frame, text).value_or(frame);
  return frame;
}

// A short compilation would have no sample to give its line, and nor would one before the thread's first
// call.
void sample_compiling_thread() {
  const uint32_t frame = markers::is_wanted() ? inject::current_stack() : 0;
  if (frame == 0) return;
  const HostSample sample{.time = inject::now(), .thread = inject::this_thread(), .frame = frame};
  if (inject::Writer out; out) out.write_detail(sample);
}

}  // namespace

void note_xla_range(int level, const char* name, const nvtxEventAttributes_t* event) noexcept {
  if (name != nullptr && is_xla_compilation(name)) sample_compiling_thread();
  auto* thread = inject::per_thread<XlaThread>();
  if (thread == nullptr || static_cast<size_t>(level) >= thread->open.size()) return;
  XlaRange& range = thread->open[static_cast<size_t>(level)] = {};
  if (name != nullptr && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
    inject::guarded([&] { range = {name, sources_in(*event)}; });
}

uint32_t add_traced_frames(uint32_t frame) noexcept {
  const uint32_t depth = markers::depths[domain_of(xla_domain).stack].open;
  auto* thread =
      depth >= 2 && !inject::python::interpreters().empty() ? inject::per_thread<XlaThread>() : nullptr;
  if (thread == nullptr || depth > thread->open.size()) return frame;
  const XlaRange& operation = thread->open[depth - 1];
  const auto module = std::find_if(thread->open.rend() - depth, thread->open.rend(),
                                   [](const XlaRange& range) { return range.is_module(); });
  if (module == thread->open.rend() || operation.is_module() || operation.sources == nullptr) return frame;
  inject::guarded([&] {
    const uint32_t epoch = inject::FrameTree::epoch();
    if (std::exchange(thread->epoch, epoch) != epoch || thread->stacks.size() >= kMaxKnownStacks)
      thread->stacks.clear();
    const auto [entry, is_new] =
        thread->stacks.try_emplace({frame, module->title, operation.title, operation.sources}, frame);
    if (is_new) entry->second = number_traced_frames(frame, *module, operation);
    frame = entry->second;
  });
  return frame;
}

}  // namespace gputap::nvtx
