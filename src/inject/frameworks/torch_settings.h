#pragma once

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::inject {

// It is needed when PyTorch is imported, which is no reason yet to link the process to the recorder.
[[gnu::always_inline]] inline wire::Operators wanted_operators() {
  static const wire::Operators wanted = [] {
    const std::string_view value = environment_value(wire::kOperatorsVariable);
    return value == "all"    ? wire::Operators::kAll
           : value == "auto" ? wire::Operators::kLearned
                             : wire::Operators::kNone;
  }();
  return wanted;
}

}  // namespace gputap::inject
