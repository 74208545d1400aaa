// The fixed structures of a trace file. docs/trace-format.md is the full description.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

namespace gputap::store {

static_assert(std::endian::native == std::endian::little, "the file is written as it lies in memory");

inline constexpr std::string_view kExtension = ".gputap";
inline constexpr uint32_t kFormatVersion = 1;
inline constexpr size_t kMaxBlockBytes = size_t{64} << 20;
inline constexpr size_t kMaxTableRows = size_t{1} << 16;
inline constexpr size_t kMaxBlockTables = 256;

struct FileHeader {
  std::array<char, 8> magic{'G', 'P', 'U', 'T', 'A', 'P', '\r', '\n'};
  uint32_t version = kFormatVersion;
  // Tells a newer version from a damaged number.
  uint32_t inverted_version = ~kFormatVersion;
};
static_assert(sizeof(FileHeader) == 16);

enum class BlockKind : uint32_t { kStrings = 1, kMetadata = 2, kEvents = 3 };

struct BlockHeader {
  static constexpr std::array<char, 4> kMagic{'\xb7', 'T', 'A', 'P'};

  std::array<char, 4> magic = kMagic;
  BlockKind kind{};
  uint32_t sequence = 0;
  uint32_t rows = 0;
  uint32_t stored_size = 0;
  uint32_t raw_size = 0;
  // The least and greatest time in the block, and the earliest start of device work. 0 where there is none.
  // `begin_ns` is also 0 where a row is not bounded by its times, so that no reader skips the block.
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  uint64_t device_begin_ns = 0;
  uint64_t payload_checksum = 0;
  uint64_t header_checksum = 0;
};
static_assert(sizeof(BlockHeader) == 64);

uint64_t checksum(std::span<const std::byte> bytes);
// Covers everything before `header_checksum`.
uint64_t checksum(const BlockHeader& header);

// A block's contents break the format.
class MalformedBlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gputap::store
