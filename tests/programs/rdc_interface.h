// The module interface as RDC's documents lay it out, written apart from gputap's header so that each checks
// the other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rdc {

struct GpuField {
  uint32_t gpu;
  int field;
};

struct FieldValue {
  int field;
  int status;
  uint64_t ms;
  int type;
  union {
    int64_t integer;
    double real;
    std::array<char, 256> text;
  };
};

struct GpuFieldValue {
  uint32_t gpu;
  FieldValue value;
};

static_assert(sizeof(FieldValue) == 280 && offsetof(FieldValue, integer) == 24 &&
              sizeof(GpuFieldValue) == 288);

using Callback = int (*)(GpuFieldValue* values, uint32_t count, void* user);

}  // namespace rdc
