#pragma once

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::inject {

// It is needed when PyTorch is imported, which is no reason yet to link the process to the recorder.
inline wire::Operators wanted_operators() {
  static const std::string_view value = environment_value(wire::kOperatorsVariable);
  static const wire::Operators wanted = value == "all"    ? wire::Operators::kAll
                                        : value == "auto" ? wire::Operators::kLearned
                                                          : wire::Operators::kNone;
  return wanted;
}

}  // namespace gputap::inject
