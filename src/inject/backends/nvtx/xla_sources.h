// The source locations that XLA formats for profilers.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "inject/stacks/raw_frame.h"

namespace gputap::nvtx {

struct XlaSources {
  // As "XlaModule:#hlo_module=jit_step,program_id=7#".
  std::string_view module_title;
  std::string_view operation_title;
  // The outer frames that all the module's operations share, a line each: "train.py:21:10[<module>]".
  std::string_view shared;
  // The rest of the stacks of all that one operation fuses, as a tree: "-- train.py:11:8[loss] dot_general".
  std::string_view own;
};

// Of the stack that stands for the operation, the jitted function's frame and those that it called, and last
// one with no file and the operation's whole name. The frames further out are of the call that traced it, and
// need not be those that are `running`. Both are outermost first.
std::vector<inject::FrameText> frames_inside_jit(const XlaSources& sources,
                                                 std::span<const inject::FrameText> running);

}  // namespace gputap::nvtx
