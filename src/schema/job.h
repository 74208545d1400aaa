// What cluster launchers say about a process through its environment.
#pragma once

#include <initializer_list>
#include <string_view>

#include "base/system.h"
#include "base/words.h"
#include "schema/field.h"
#include "schema/recorded_variables.h"

namespace gputap {

template <class Names = std::initializer_list<const char*>>
Maybe32 first_number_in_environment(const Names& names) {
  for (const char* name : names) {
    if (const auto value = whole_number<uint32_t>(environment_value(name))) return *value;
  }
  return {};
}

inline Maybe32 process_rank() { return first_number_in_environment(kRankVariables); }

}  // namespace gputap
