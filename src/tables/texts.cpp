#include "tables/texts.h"

#include "base/text/names.h"

namespace gputap::tables {
namespace {

constexpr size_t kMaxCachedTextBytes = size_t{16} << 20;
constexpr size_t kCachedTextOverhead = 80;

}  // namespace

const std::string& Texts::find_or_make(uint64_t key) {
  const StringId id{static_cast<uint32_t>(key / 2)};
  const bool is_demangled = key % 2 != 0;
  const auto [entry, is_new] = texts_.try_emplace(key);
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
  recent_ = {};
  bytes_ = 0;
}

}  // namespace gputap::tables
