// A trace's strings as users see them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <unordered_map>

#include "trace/trace.h"

namespace gputap::tables {

enum class KernelNames : uint8_t { kDemangled, kSymbol, kBase };

// For one thread.
class Texts {
 public:
  explicit Texts(const trace::Trace& trace, KernelNames kernel_names = {})
      : trace_(trace), kernel_names_(kernel_names) {}

  const trace::Trace& trace() const { return trace_; }

  // Valid UTF-8 without NUL. It lasts until `trim`.
  const std::string& text(StringId id) { return cached(id, false); }
  const std::string& demangled(StringId id) { return cached(id, kernel_names_ != KernelNames::kSymbol); }
  // Bounds the memory of those.
  void trim();

 private:
  const std::string& cached(StringId id, bool is_demangled) {
    const uint64_t key = uint64_t{id.id} * 2 + (is_demangled ? 1 : 0);
    auto& [recent_key, text] = recent_[key % recent_.size()];
    if (text == nullptr || recent_key != key) std::tie(recent_key, text) = std::pair(key, &find_or_make(key));
    return *text;
  }
  const std::string& find_or_make(uint64_t key);

  const trace::Trace& trace_;
  KernelNames kernel_names_;
  std::unordered_map<uint64_t, std::string> texts_;
  std::array<std::pair<uint64_t, const std::string*>, 512> recent_{};
  size_t bytes_ = 0;
};

}  // namespace gputap::tables
