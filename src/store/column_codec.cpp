#include "store/column_codec.h"

#include <algorithm>
#include <array>
#include <bit>

namespace gputap::store {
namespace {

uint64_t zigzag(uint64_t difference) { return (difference << 1) ^ (0 - (difference >> 63)); }

uint64_t unzigzag(uint64_t coded) { return (coded >> 1) ^ (0 - (coded & 1)); }

void put_header(Coding coding, uint8_t width, uint64_t base, ByteWriter& out) {
  out.put(coding);
  out.put(width);
  out.put(base);
}

}  // namespace

Coding choose_coding(std::span<const uint64_t> values) {
  // Counters mostly rise from row to row. Names and sizes jump about, and repeat better as they are.
  constexpr size_t kSampleRows = 256;
  const size_t rows = std::min(values.size(), kSampleRows);
  size_t rises = 0;
  for (size_t row = 1; row < rows; ++row) rises += values[row] > values[row - 1] ? 1 : 0;
  return 4 * rises > 3 * rows ? Coding::kDelta : Coding::kOffset;
}

void encode_column(std::span<const uint64_t> values, Coding coding, std::span<const uint64_t> left,
                   std::span<uint64_t> scratch, ByteWriter& out) {
  const size_t rows = values.size();
  uint64_t base = 0;
  switch (coding) {
    case Coding::kOffset:
      base = *std::min_element(values.begin(), values.end());
      for (size_t row = 0; row < rows; ++row) scratch[row] = values[row] - base;
      break;
    case Coding::kDelta:
      base = values[0];
      scratch[0] = 0;
      for (size_t row = 1; row < rows; ++row) scratch[row] = zigzag(values[row] - values[row - 1]);
      break;
    case Coding::kRelative:
      for (size_t row = 0; row < rows; ++row) scratch[row] = zigzag(values[row] - left[row]);
      break;
  }
  uint64_t used_bits = 0;
  for (size_t row = 0; row < rows; ++row) used_bits |= scratch[row];
  const auto width = static_cast<uint8_t>((std::bit_width(used_bits) + 7) / 8);

  put_header(coding, width, base, out);
  const uint64_t* __restrict coded = scratch.data();
  for (unsigned plane = 0; plane < width; ++plane) {
    std::byte* __restrict bytes = out.extend(rows);
    for (size_t row = 0; row < rows; ++row) bytes[row] = static_cast<std::byte>(coded[row] >> (8 * plane));
  }
}

void encode_constant_column(uint64_t value, ByteWriter& out) { put_header(Coding::kOffset, 0, value, out); }

CodedColumn parse_column(ByteReader& in, size_t rows) {
  CodedColumn column;
  column.coding = in.get<Coding>();
  column.width = in.get<uint8_t>();
  column.base = in.get<uint64_t>();
  if (column.coding > Coding::kRelative || column.width > sizeof(uint64_t)) {
    throw MalformedBlock("a column has an unknown coding");
  }
  column.planes = in.take(rows * column.width);
  return column;
}

void decode_column(const CodedColumn& column, std::span<const uint64_t> left, std::span<uint64_t> values) {
  const size_t rows = values.size();
  uint64_t* __restrict out = values.data();
  // Most columns have at most three planes, and one pass over those is quicker than one for each.
  static constexpr std::array<std::byte, kMaxTableRows> kZeros{};
  const auto plane = [&](unsigned number) {
    return number < column.width ? column.planes.data() + number * rows : kZeros.data();
  };
  const std::byte* __restrict low = plane(0);
  const std::byte* __restrict middle = plane(1);
  const std::byte* __restrict high = plane(2);
  for (size_t row = 0; row < rows; ++row)
    out[row] = static_cast<uint32_t>(low[row]) | static_cast<uint32_t>(middle[row]) << 8 |
               static_cast<uint32_t>(high[row]) << 16;
  for (unsigned number = 3; number < column.width; ++number) {
    const std::byte* __restrict bytes = plane(number);
    for (size_t row = 0; row < rows; ++row) out[row] |= static_cast<uint64_t>(bytes[row]) << (8 * number);
  }
  uint64_t base = column.base;
  switch (column.coding) {
    case Coding::kOffset:
      for (size_t row = 0; row < rows; ++row) out[row] += base;
      break;
    case Coding::kDelta:
      for (size_t row = 0; row < rows; ++row) out[row] = base += unzigzag(out[row]);
      break;
    case Coding::kRelative:
      for (size_t row = 0; row < rows; ++row) out[row] = left[row] + unzigzag(out[row]);
      break;
  }
}

}  // namespace gputap::store
