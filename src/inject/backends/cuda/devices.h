// What the NVIDIA driver says about itself and its devices.
#pragma once

#include <optional>

namespace gputap::cuda {

// Such as 13000 for CUDA 13.0. It can be asked before the driver has started.
std::optional<int> driver_version();

// Writes an Agent record for each visible device, once, numbered as the application numbers them. False
// while the driver has not started.
bool describe_devices();

}  // namespace gputap::cuda
