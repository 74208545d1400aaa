// Keeps hipStreamAddCallback from hanging on HIP 5.2.
//
// HIP holds the stream by a signal of 2, which the device lowers to 1, and HIP to 0 after the callback. With
// any profiler hooked in, HIP 5.2 first waits for all signals to reach 0, this one too, and so waits for
// ever. HIP 5.3 takes 1 for finished there. This makes the signal read as 0 to HIP's handler meanwhile, which
// comes to the same.

#include <algorithm>
#include <memory>
#include <vector>

#include "inject/backends/hsa/functions.h"
#include "inject/core/host.h"
#include "inject/core/libraries.h"

namespace gputap::hsa {
namespace {

// Those that the device has lowered and HIP has not. Set only on the runtime's handler thread.
GPUTAP_THREAD_LOCAL std::vector<uint64_t>* held_signals = nullptr;

struct HipHandler {
  hsa_signal_t signal;
  hsa_amd_signal_handler function;
  void* argument;
};

bool on_device_done(hsa_signal_value_t value, void* data) {
  const std::unique_ptr<HipHandler> handler(static_cast<HipHandler*>(data));
  inject::guarded([&] {
    held_signals = inject::per_thread<std::vector<uint64_t>>();
    if (held_signals != nullptr) held_signals->push_back(handler->signal.handle);
  });
  // It never asks to be called again.
  handler->function(value, handler->argument);
  return false;
}

hsa_status_t add_handler(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                         hsa_amd_signal_handler function, void* argument) {
  if (condition == HSA_SIGNAL_CONDITION_LT && value == 2) {
    inject::guarded([&] {
      if (inject::library_path_of(reinterpret_cast<const void*>(function)).find("libamdhip64") ==
          std::string::npos)
        return;
      argument = new HipHandler{signal, function, argument};
      function = on_device_done;
    });
  }
  return runtime.hsa_amd_signal_async_handler(signal, condition, value, function, argument);
}

hsa_signal_value_t load_signal(hsa_signal_t signal) {
  const bool is_held =
      held_signals != nullptr && std::count(held_signals->begin(), held_signals->end(), signal.handle) != 0;
  return is_held ? 0 : runtime.hsa_signal_load_relaxed(signal);
}

void lower_signal(hsa_signal_t signal, hsa_signal_value_t by) {
  if (held_signals != nullptr) std::erase(*held_signals, signal.handle);
  runtime.hsa_signal_subtract_relaxed(signal, by);
}

}  // namespace

void hook_stream_callbacks(Functions& functions) {
  // The tables tell ROCm 5.2 to 5.4 from later ones, and no more.
  if (functions.hsa_amd_spm_acquire != nullptr) return;
  functions.hsa_amd_signal_async_handler = add_handler;
  functions.hsa_signal_load_relaxed = load_signal;
  functions.hsa_signal_subtract_relaxed = lower_signal;
}

}  // namespace gputap::hsa
