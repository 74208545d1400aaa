#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

struct gzFile_s;

namespace gputap::formats {

// Text that goes into one cell of CSV, and stays text in a spreadsheet.
struct Cell {
  std::string_view text;
  bool is_always_quoted = false;
};
inline Cell in_quotes(std::string_view text) { return {text, true}; }

struct JsonString {
  std::string_view text;
};

// As printf's %.Nf or %.Ne.
struct Decimals {
  double value = 0;
  int count = 0;
  std::chars_format format = std::chars_format::fixed;
};

// Buffered output to a file. A name that ends in .gz is compressed. Errors throw.
class Sink {
 public:
  Sink(UniqueFd file, std::string name);

  Sink& operator<<(std::string_view text) {
    if (text.size() > buffer_.size() - used_) [[unlikely]]
      return write_through(text);
    std::copy_n(text.data(), text.size(), buffer_.data() + used_);
    used_ += text.size();
    return *this;
  }
  Sink& operator<<(char letter) { return *this << std::string_view(&letter, 1); }
  // With the fewest digits that give it back.
  Sink& operator<<(double number) { return put_number(number); }
  template <std::integral Number>
  Sink& operator<<(Number number) {
    return put_number(number);
  }
  Sink& operator<<(Decimals number) { return put_number(number.value, number.format, number.count); }
  Sink& operator<<(Cell cell);
  Sink& operator<<(JsonString string);

  // One line of CSV, or its start.
  void row(const auto& first, const auto&... rest) { cells(first, rest...) << '\n'; }
  Sink& cells(const auto& first, const auto&... rest) {
    *this << first;
    ((*this << ',' << rest), ...);
    return *this;
  }

  void close();

 private:
  static constexpr size_t kBufferBytes = size_t{32} << 10;
  static constexpr size_t kMaxNumberBytes = 400;

  Sink& put_number(auto number, auto... format) {
    if (buffer_.size() - used_ < kMaxNumberBytes) write_through({});
    char* at = buffer_.data() + used_;
    used_ += static_cast<size_t>(std::to_chars(at, at + kMaxNumberBytes, number, format...).ptr - at);
    return *this;
  }
  Sink& write_through(std::string_view text);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  size_t used_ = 0;
  std::string json_;
};

}  // namespace gputap::formats
