// One column of numbers, made small for zstd: differences, then one plane for each significant byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "store/bytes.h"

namespace gputap::store {

enum class Coding : uint8_t {
  kOffset = 0,    // value - base
  kDelta = 1,     // zigzag(value - the row before); the first row follows base
  kRelative = 2,  // zigzag(value - the same row of the column before)
};

struct CodedColumn {
  Coding coding{};
  uint8_t width = 0;
  uint64_t base = 0;
  std::span<const std::byte> planes;

  bool is_constant() const { return width == 0 && coding != Coding::kRelative; }
};

// Whichever of kOffset and kDelta suits a sample of the values.
Coding choose_coding(std::span<const uint64_t> values);

// `left` is the column before, used by kRelative alone. `scratch` is as long as `values`.
void encode_column(std::span<const uint64_t> values, Coding coding, std::span<const uint64_t> left,
                   std::span<uint64_t> scratch, ByteWriter& out);
void encode_constant_column(uint64_t value, ByteWriter& out);

CodedColumn parse_column(ByteReader& in, size_t rows);
void decode_column(const CodedColumn& column, std::span<const uint64_t> left, std::span<uint64_t> values);

}  // namespace gputap::store
