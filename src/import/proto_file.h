// Walks a protocol buffer in a file, of which it holds only a window.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace gputap::formats {

class ProtoFile {
 public:
  static constexpr size_t kMaxMessageBytes = size_t{8} << 20;

  // What is left of a message.
  struct Span {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  struct Field {
    uint64_t number = 0;
    // Of a varint.
    uint64_t value = 0;
    // Of a message or a string, as far as the file has it.
    Span inside;
  };

  explicit ProtoFile(const std::string& path);

  Span whole() const { return {0, size_}; }
  // Takes the first off `rest`. Absent at its end, and where the rest is cut off or is no field.
  std::optional<Field> next(Span& rest);
  // They last until the next call. Throws Unreadable past the limit.
  std::string_view bytes(Span span);
  bool is_cut_short() const { return is_cut_short_; }

 private:
  UniqueFd file_;
  uint64_t size_ = 0;
  std::string window_;
  uint64_t window_begin_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace gputap::formats
