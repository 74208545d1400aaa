// The kernels with which HIP copies and fills. Their arguments say how much, and from where to where, which
// no call does where a graph launches them.
#pragma once

#include <cstdint>
#include <string_view>

#include "inject/backends/hsa/transfers.h"

namespace gputap::hsa {

enum class Blit : uint8_t {
  kNone,
  kCopy,
  kCopyAligned,
  kCopyRectangle,
  kFill,
  kFillRectangle,
  // Their arguments are not read.
  kOtherCopy,
  kOtherFill,
};

Blit blit_named(std::string_view symbol);

// The size is absent where the arguments have a layout that is not known.
Piece piece_of(Blit blit, const void* arguments, const Device& gpu);

}  // namespace gputap::hsa
