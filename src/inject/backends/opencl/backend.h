#pragma once

namespace gputap::opencl {

// For the C API, where no variable has the loader take the layer. Starts the loader if the program has one,
// and describes its devices.
void start_for_listener();

}  // namespace gputap::opencl
