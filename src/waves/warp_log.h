// From what the patches in a CUDA kernel logged to its waves, events and instructions.
#pragma once

#include <string_view>

#include "schema/wire.h"
#include "waves/results.h"

namespace gputap::waves {

// The bytes are the application's, and are not trusted. Returns how many warps and events had no room.
uint64_t decode_warp_log(std::string_view bytes, const wire::Capture& capture, const Dispatch& dispatch,
                         Results& results);

}  // namespace gputap::waves
