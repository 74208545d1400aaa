#include "inject/backends/nvtx/schemas.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <shared_mutex>

namespace gputap::nvtx {
namespace {

using Kind = PayloadType::Kind;

constexpr uint64_t kFirstGivenId = uint64_t{1} << 32;

// By NVTX's number for each.
constexpr auto kOwnTypes = [] {
  std::array<PayloadType, 81> types{};
  const auto set = [&](Kind kind, size_t size, std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) types[number] = {kind, size, size};
  };
  set(Kind::kSigned, 1, {1, 11});
  set(Kind::kSigned, 2, {3, 13});
  set(Kind::kSigned, 4, {5, 15, 24});
  set(Kind::kSigned, 8, {7, 9, 17});
  set(Kind::kUnsigned, 1, {2, 12, 25, 32});
  set(Kind::kUnsigned, 2, {4, 14, 26});
  set(Kind::kUnsigned, 4, {6, 16, 27, 68, 69, 71, 73});
  set(Kind::kUnsigned, 8, {8, 10, 18, 22, 23, 70, 72, 74});
  set(Kind::kReal, 4, {19, 43, 52});
  set(Kind::kReal, 8, {20, 44});
  set(Kind::kCharacter, 1, {75, 76});
  set(Kind::kRegisteredString, 8, {80});
  // These are only stepped over.
  set(Kind::kUnknown, 2, {42, 50});
  set(Kind::kUnknown, 16, {21, 33, 34, 45});
  return types;
}();

struct Schemas {
  std::shared_mutex mutex;
  std::map<std::pair<nvtxDomainHandle_t, uint64_t>, Schema> all;
};

// An id that is taken keeps its first meaning, since other threads may be reading by it.
uint64_t keep(nvtxDomainHandle_t domain, uint64_t wanted_id, Schema&& schema) {
  auto& [mutex, all] = inject::per_process<Schemas>();
  const std::lock_guard lock(mutex);
  const uint64_t id = wanted_id != 0 ? wanted_id : kFirstGivenId + all.size();
  Schema& kept = all.try_emplace({domain, id}, std::move(schema)).first->second;
  if (kept.type.schema == nullptr) kept.type.schema = &kept;
  return id;
}

struct Extent {
  // 0 where it is no array.
  size_t length;
  bool is_pointer;
  bool is_sized;
  bool is_readable;
};

Extent extent_of(const SchemaEntry& entry, const PayloadType& type) {
  const uint64_t array = entry.flags & SchemaEntry::kArrayMask;
  const bool is_string = type.kind == Kind::kCharacter;
  const bool is_pointer = (entry.flags & SchemaEntry::kPointer) != 0;
  const size_t length = array == SchemaEntry::kFixedArray || (is_string && array == 0) ? entry.length : 0;
  const bool is_sized = (entry.flags & SchemaEntry::kOffsets) == 0 && type.size != 0 &&
                        (length != 0 || (array == 0 && !is_string));
  const bool ends_with_zero = is_string && entry.length == 0 && (entry.flags & SchemaEntry::kOffsets) == 0 &&
                              (array == SchemaEntry::kZeroTerminated || (array == 0 && is_pointer));
  // Any other pointer may be into a device's memory.
  const bool is_readable = ends_with_zero || (is_sized && (is_string || !is_pointer));
  return {length, is_pointer, is_sized, is_readable};
}

void add_members(nvtxDomainHandle_t domain, const SchemaAttributes& attributes, Schema& schema) {
  const size_t count = (attributes.fields & SchemaAttributes::kHasCount) != 0 ? attributes.count : SIZE_MAX;
  const size_t packing =
      (attributes.fields & SchemaAttributes::kHasAlignment) != 0 && attributes.alignment != 0
          ? attributes.alignment
          : SIZE_MAX;
  bool is_end_known = true;
  size_t end = 0;
  for (size_t index = 0; index < count && attributes.entries[index].type != 0; ++index) {
    const SchemaEntry& entry = attributes.entries[index];
    const PayloadType& type = payload_type(domain, entry.type);
    const auto [length, is_pointer, is_sized, is_readable] = extent_of(entry, type);
    const size_t alignment = std::min(is_pointer ? alignof(void*) : type.alignment, packing);
    if (entry.offset == 0 && !is_end_known) continue;
    const size_t offset = entry.offset != 0 ? entry.offset : (end + alignment - 1) / alignment * alignment;
    end = offset + (is_pointer ? sizeof(void*) : type.size * std::max<size_t>(length, 1));
    is_end_known = is_pointer || is_sized;
    schema.type.alignment = std::max(schema.type.alignment, alignment);
    if (!is_readable || (entry.flags & SchemaEntry::kHidden) != 0 || type.kind == Kind::kUnknown) continue;
    schema.members.push_back({entry.name != nullptr ? entry.name : std::to_string(index), &type, offset,
                              length, is_pointer,
                              (entry.flags & SchemaEntry::kRoleMask) == SchemaEntry::kMessage});
  }
}

}  // namespace

uint64_t register_schema(nvtxDomainHandle_t domain, const SchemaAttributes* attributes) noexcept {
  uint64_t id = 0;
  if (attributes == nullptr) return id;
  inject::guarded([&] {
    const auto has = [&](uint64_t field) { return (attributes->fields & field) != 0; };
    Schema schema{{Kind::kStruct, has(SchemaAttributes::kHasSize) ? attributes->size : 0}};
    if (has(SchemaAttributes::kHasName) && attributes->name != nullptr) schema.name = attributes->name;
    if (has(SchemaAttributes::kHasEntries) && attributes->entries != nullptr &&
        attributes->layout <= SchemaAttributes::kDynamicLayout)
      add_members(domain, *attributes, schema);
    id = keep(domain, has(SchemaAttributes::kHasId) ? attributes->id : 0, std::move(schema));
  });
  return id;
}

uint64_t register_enum(nvtxDomainHandle_t domain, const EnumAttributes* attributes) noexcept {
  uint64_t id = 0;
  if (attributes == nullptr) return id;
  inject::guarded([&] {
    const auto has = [&](uint64_t field) { return (attributes->fields & field) != 0; };
    const size_t size = has(EnumAttributes::kHasSize) ? attributes->size : sizeof(int);
    Schema schema{
        {size <= sizeof(uint64_t) ? Kind::kUnsigned : Kind::kUnknown, size, std::max<size_t>(size, 1)}};
    const size_t count = has(EnumAttributes::kHasCount) ? attributes->count : SIZE_MAX;
    const EnumEntry* entries = has(EnumAttributes::kHasEntries) ? attributes->entries : nullptr;
    for (size_t index = 0; entries != nullptr && index < count && entries[index].name != nullptr; ++index)
      schema.enumerators.try_emplace(entries[index].value, entries[index].name);
    id = keep(domain, has(EnumAttributes::kHasId) ? attributes->id : 0, std::move(schema));
  });
  return id;
}

const PayloadType& payload_type(nvtxDomainHandle_t domain, uint64_t id) {
  if (id < kOwnTypes.size()) return kOwnTypes[id];
  auto& [mutex, all] = inject::per_process<Schemas>();
  const std::shared_lock lock(mutex);
  const auto found = all.find({domain, id});
  return found != all.end() ? found->second.type : kOwnTypes[0];
}

}  // namespace gputap::nvtx
