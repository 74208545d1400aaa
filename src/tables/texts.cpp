#include "tables/texts.h"

#include "base/text/names.h"

namespace gputap::tables {
namespace {

constexpr size_t kMaxCachedTextBytes = size_t{16} << 20;
constexpr size_t kCachedTextOverhead = 80;

}  // namespace

const std::string& Texts::cached(StringId id, bool is_demangled) {
  const auto [entry, is_new] = texts_.try_emplace(uint64_t{id.id} * 2 + (is_demangled ? 1 : 0));
  std::string& text = entry->second;
  if (!is_new) return text;
  text = is_demangled ? valid_text(demangle(trace_.string(id))) : valid_text(trace_.string(id));
  if (is_demangled && kernel_names_ == KernelNames::kBase) text = base_name(text);
  bytes_ += text.size() + kCachedTextOverhead;
  return text;
}

void Texts::trim() {
  if (bytes_ <= kMaxCachedTextBytes) return;
  texts_.clear();
  bytes_ = 0;
}

}  // namespace gputap::tables
