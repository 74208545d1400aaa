#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <future>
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
  // With no file, it keeps what it is given.
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink();

  // `fill(at)` stores at most that many bytes, and gives their end.
  [[gnu::always_inline]] Sink& put(size_t max_bytes, const auto& fill) {
    if (buffer_.size() - used_ < max_bytes) [[unlikely]]
      make_room(max_bytes);
    char* const begin = buffer_.data();
    used_ = static_cast<size_t>(fill(begin + used_) - begin);
    return *this;
  }

  [[gnu::always_inline]] Sink& operator<<(std::string_view text) {
    return put(text.size(), [&](char* at) { return std::copy_n(text.data(), text.size(), at); });
  }
  [[gnu::always_inline]] Sink& operator<<(char letter) { return *this << std::string_view(&letter, 1); }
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

  // These two are for one with no file.
  std::string_view text() const { return {buffer_.data(), used_}; }
  void clear() { used_ = 0; }

 private:
  static constexpr size_t kBufferBytes = size_t{32} << 10;
  static constexpr size_t kMaxNumberBytes = 400;

  Sink& put_number(auto number, auto... format) {
    return put(kMaxNumberBytes,
               [&](char* at) { return std::to_chars(at, at + kMaxNumberBytes, number, format...).ptr; });
  }
  void make_room(size_t bytes);
  void flush();
  void write(std::string_view text);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_{nullptr, nullptr};
  bool is_regular_file_ = false;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  size_t used_ = 0;
  std::string json_;
  // A busy sink has a second buffer, which another thread writes meanwhile.
  std::vector<char> outgoing_;
  std::future<void> writing_;
};

}  // namespace gputap::formats
