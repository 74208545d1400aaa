// The layouts of NVTX's payload extension, versions 0x0103 and 0x0104. Toolkits before 12.8 lack its header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gputap::nvtx {

// As an event's payloadType: its payload points to as many Payloads as `reserved0` says.
inline constexpr auto kExtendedPayload = static_cast<int32_t>(0xdfbd0009);

struct Payload {
  // A registered schema, or one of the types.
  uint64_t schema;
  size_t size;
  const void* data;
};

struct SchemaEntry {
  static constexpr uint64_t kPointer = 1 << 1;
  static constexpr uint64_t kOffsets = 3 << 2;
  static constexpr uint64_t kArrayMask = 7 << 4;
  static constexpr uint64_t kFixedArray = 1 << 4;
  static constexpr uint64_t kZeroTerminated = 2 << 4;
  static constexpr uint64_t kHidden = 1 << 9;
  static constexpr uint64_t kRoleMask = 3 << 10;
  static constexpr uint64_t kMessage = 1 << 10;

  uint64_t flags;
  uint64_t type;
  const char* name;
  const char* description;
  uint64_t length;
  // After the first entry, 0 means that it follows the one before.
  uint64_t offset;
  const void* semantics;
  const void* reserved;
};

struct SchemaAttributes {
  // Bits of `fields`, which says what is set.
  static constexpr uint64_t kHasName = 1 << 1;
  static constexpr uint64_t kHasEntries = 1 << 4;
  static constexpr uint64_t kHasCount = 1 << 5;
  static constexpr uint64_t kHasSize = 1 << 6;
  static constexpr uint64_t kHasAlignment = 1 << 7;
  static constexpr uint64_t kHasId = 1 << 8;
  // The layouts above it are unions.
  static constexpr uint64_t kDynamicLayout = 2;

  uint64_t fields;
  const char* name;
  uint64_t layout;
  uint64_t flags;
  // Without a count, the list ends with type 0.
  const SchemaEntry* entries;
  size_t count;
  size_t size;
  size_t alignment;
  uint64_t id;
};

struct EnumEntry {
  const char* name;
  uint64_t value;
  int8_t is_flag;
};

struct EnumAttributes {
  static constexpr uint64_t kHasEntries = 1 << 2;
  static constexpr uint64_t kHasCount = 1 << 3;
  static constexpr uint64_t kHasSize = 1 << 4;
  static constexpr uint64_t kHasId = 1 << 5;

  uint64_t fields;
  const char* name;
  const EnumEntry* entries;
  size_t count;
  size_t size;
  uint64_t id;
};

struct ExtensionSegment {
  size_t id;
  size_t slot_count;
  intptr_t* slots;
};

struct Extension {
  static constexpr uint16_t kPayloads = 2;

  uint16_t nvtx_version;
  uint16_t size;
  uint16_t module;
  uint16_t version;
  size_t segment_count;
  ExtensionSegment* segments;
};

}  // namespace gputap::nvtx
