#include "inject/core/thread_strings.h"

#include <link.h>
#include <sys/auxv.h>

#include <span>

#include <new>

namespace gputap::inject {
namespace {

constexpr size_t kMaxBytes = size_t{2} << 20;

}  // namespace

ThreadStrings::Entry ThreadStrings::look_up(std::string_view text, ChunkWriter& out) noexcept {
  text = text.substr(0, wire::kMaxTextBytes);
  if (const auto known = known_.find(text); known != known_.end())
    return {known->first.data(), known->second};
  const StringId id{static_cast<uint32_t>(known_.size() + 1)};
  if (!out.put_text(id.id, text)) return {};
  try {
    const std::string& copy = copies_.emplace_front(text);
    by_id_.resize(id.id);
    by_id_.back() = copy.c_str();
    known_.emplace(copy, id);
    bytes_ += copy.size();
    full_ = bytes_ > kMaxBytes || known_.size() >= wire::kMaxThreadTexts;
    return {copy.c_str(), id};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

// Only the main program's count, because a library can be unloaded and another take its place.
bool ThreadStrings::is_literal(const char* text) noexcept {
  const uintptr_t headers = getauxval(AT_PHDR);
  uintptr_t address = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers
  for (const auto& segment : std::span(reinterpret_cast<const ElfW(Phdr)*>(headers), getauxval(AT_PHNUM))) {
    // This one comes before those that are loaded, and tells where the program lies.
    if (segment.p_type == PT_PHDR) address = reinterpret_cast<uintptr_t>(text) - headers + segment.p_vaddr;
    const bool is_read_only = segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0;
    if (address != 0 && is_read_only && address - segment.p_vaddr < segment.p_filesz) return true;
  }
  return false;
}

void ThreadStrings::forget() {
  recent_.fill({});
  known_.clear();
  copies_.clear();
  by_id_.clear();
  bytes_ = 0;
  full_ = false;
}

}  // namespace gputap::inject
