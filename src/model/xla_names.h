// The names that JAX gives XLA's operations, as "jit(step)/transpose(jvp(Net))/Block_0/up/dot_general".
#pragma once

#include <string_view>
#include <vector>

#include "model/phase.h"

namespace gputap::model {

struct XlaName {
  Phase phase{};
  // Flax's modules and the program's named scopes, outermost first: "Net", "Block_0" and "up".
  std::vector<std::string_view> scopes;
  // Such as "dot_general". Empty where the name ends in a transformation, as a fusion's can.
  std::string_view last;
};

// Its parts point into `name`. The last is not among the scopes.
XlaName parse_xla_name(std::string_view name);

// "loop_add_fusion" for "loop_add_fusion.12", and for its kernel's "loop_add_fusion_12".
std::string_view without_hlo_number(std::string_view name);

}  // namespace gputap::model
