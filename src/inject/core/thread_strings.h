// The strings that one thread has defined in its chunks.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "inject/core/chunk_writer.h"

namespace gputap::inject {

class ThreadStrings {
 public:
  // Absent where the definition found no room. Only a string's first use allocates.
  StringId intern(const char* text, ChunkWriter& out) {
    // An address is only a hint: callers reuse one buffer for different names.
    Entry& recent = recent_of(text);
    if (recent.copy == text) return recent.id;
    if (recent.copy != nullptr && std::strcmp(recent.copy, text) == 0) [[likely]] {
      return recent.id;
    }
    recent = look_up(text, out);
    if (recent.id && is_literal(text)) recent.copy = text;
    return recent.id;
  }

  // For a text that cannot change or go away.
  StringId intern_literal(const char* text, ChunkWriter& out) {
    Entry& recent = recent_of(text);
    if (recent.copy == text) return recent.id;
    if (intern(text, out)) recent.copy = text;
    return recent.id;
  }

  // Null for an absent string.
  const char* text(StringId id) const { return id ? by_id_[id.id - 1] : nullptr; }

  // Call `forget` between records when this is true. Memory then stays flat under ever-new names.
  bool is_full() const { return full_; }
  void forget();

 private:
  struct Entry {
    // A literal stands for itself, so that it needs no comparing.
    const char* copy = nullptr;
    StringId id;
  };

  // A model has some hundreds of kernels, and two long names that share a place are hashed at each launch.
  static constexpr int kRecentBits = 10;
  static constexpr uint64_t kAddressMixer = 0x9e3779b97f4a7c15;

  Entry& recent_of(const char* text) {
    return recent_[(reinterpret_cast<uintptr_t>(text) * kAddressMixer) >> (64 - kRecentBits)];
  }
  static bool is_literal(const char* text) noexcept;
  Entry look_up(std::string_view text, ChunkWriter& out) noexcept;

  bool full_ = false;
  size_t bytes_ = 0;
  std::array<Entry, size_t{1} << kRecentBits> recent_{};
  std::unordered_map<std::string_view, StringId> known_;
  std::forward_list<std::string> copies_;
  std::vector<const char*> by_id_;
};

}  // namespace gputap::inject
