#pragma once

#include <algorithm>

#include "gputap/gputap.h"

namespace gputap::api {

// Thrown inside the API's functions, and turned into their status.
struct Error {
  gputap_status_t status;
  // A literal.
  const char* detail;
};

inline void require(bool condition, const char* detail,
                    gputap_status_t status = GPUTAP_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw Error{status, detail};
}

// A caller's struct, which may come from a newer header. Fields that this version lacks must be unused.
template <class Struct>
Struct read_sized(const Struct* given) {
  constexpr size_t kMaxSize = 4096;
  require(given != nullptr, "the struct is null");
  require(given->size >= sizeof(Struct) && given->size <= kMaxSize, "set the struct's `size` to its sizeof");
  const auto* bytes = reinterpret_cast<const char*>(given);
  require(std::all_of(bytes + sizeof(Struct), bytes + given->size, [](char byte) { return byte == 0; }),
          "the struct sets a field that this gputap does not have", GPUTAP_ERROR_UNSUPPORTED);
  return *given;
}

}  // namespace gputap::api
