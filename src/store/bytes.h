// Appending values to a block's payload, and taking them out again with bounds checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "store/format.h"

namespace gputap::store {

class ByteWriter {
 public:
  // Room for `size` more bytes, valid until the next call.
  std::byte* extend(size_t size) {
    if (bytes_.size() < size_ + size) bytes_.resize(2 * (size_ + size));
    size_ += size;
    return bytes_.data() + size_ - size;
  }

  template <class T>
  void put(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  template <class Length>
  void put_text(std::string_view text) {
    put(static_cast<Length>(text.size()));
    text.copy(reinterpret_cast<char*>(extend(text.size())), text.size());
  }

  std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  std::vector<std::byte> bytes_;
  size_t size_ = 0;
};

class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> take(size_t size) {
    if (size > rest_.size()) throw MalformedBlock("a value runs past the end of its block");
    const auto taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <class T>
  T get() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <class Length>
  std::string_view get_text() {
    const auto bytes = take(get<Length>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  bool empty() const { return rest_.empty(); }

 private:
  std::span<const std::byte> rest_;
};

}  // namespace gputap::store
