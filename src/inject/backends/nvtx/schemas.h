// What a program has said of the layout of its payloads. Any thread.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "inject/backends/nvtx/handles.h"
#include "inject/backends/nvtx/payload_abi.h"

namespace gputap::nvtx {

struct PayloadType {
  enum class Kind : uint8_t { kUnknown, kSigned, kUnsigned, kReal, kCharacter, kRegisteredString, kStruct };
  struct Member {
    std::string name;
    const PayloadType* type = nullptr;
    size_t offset = 0;
    // 0 where it is no array.
    size_t length = 0;
    // Only a string can be.
    bool is_pointer = false;
    bool is_message = false;
  };

  Kind kind{};
  size_t size = 0;
  size_t alignment = 1;
  // Null where there is none.
  const struct Schema* schema = nullptr;
};

struct Schema {
  PayloadType type;
  std::string name;
  // Those that can be read. A member's place is unknown after one whose size varies.
  std::vector<PayloadType::Member> members;
  std::map<uint64_t, std::string> enumerators;
};

// Each gives the id, or 0 where there is no memory.
uint64_t register_schema(nvtxDomainHandle_t domain, const SchemaAttributes* attributes) noexcept;
uint64_t register_enum(nvtxDomainHandle_t domain, const EnumAttributes* attributes) noexcept;

// One of NVTX's own types, or a registered one. It lives as long as the process, and never changes.
const PayloadType& payload_type(nvtxDomainHandle_t domain, uint64_t id);

}  // namespace gputap::nvtx
