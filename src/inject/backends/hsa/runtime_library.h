// The HSA runtime as a library, for a process in which it started without the tool.
#pragma once

#include "inject/backends/hsa/functions.h"
#include "inject/core/libraries.h"

namespace gputap::hsa {

// Its exported functions, for as long as this lives.
class RuntimeLibrary {
 public:
  RuntimeLibrary();

  bool is_loaded() const { return functions_.hsa_init != nullptr; }
  bool is_running() const;
  const Functions& functions() const { return functions_; }

 private:
  inject::LoadedLibrary library_{"libhsa-runtime64."};
  Functions functions_;
};

// Where the tool has not done so, and the runtime is running.
void describe_devices_once();
// The runtime has started anew, or has stopped.
void set_devices_described(bool described);

}  // namespace gputap::hsa
