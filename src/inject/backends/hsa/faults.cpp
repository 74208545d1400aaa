#include "inject/backends/hsa/faults.h"

#include <mutex>
#include <set>
#include <utility>

#include "inject/backends/hsa/tracker.h"
#include "inject/core/agent.h"

namespace gputap::hsa {
namespace {

using QueueListener = std::pair<ErrorCallback, void*>;

// A queue may call back as it is destroyed, so they stay.
struct QueueListeners {
  std::mutex mutex;
  std::set<QueueListener> all;
};

void write_fault(FaultKind kind, Maybe64 address = {}) {
  inject::guarded([&] {
    if (inject::Writer out; out)
      out.write(Fault{.time = inject::now(), .address = address, .backend = Backend::kHsa, .kind = kind});
    tracker().collect();
    tracker().write_aborted();
  });
}

void on_queue_error(hsa_status_t status, hsa_queue_t* queue, void* listener) {
  // By number, as ROCm 5.2's headers lack some.
  constexpr int kApertureViolation = 41;
  constexpr int kIllegalInstruction = 42;
  constexpr int kMemoryFault = 43;
  const int error = status;
  if (error == HSA_STATUS_ERROR_EXCEPTION) write_fault(FaultKind::kOther);
  if (error == kIllegalInstruction) write_fault(FaultKind::kIllegalInstruction);
  if (error == kApertureViolation || error == kMemoryFault) write_fault(FaultKind::kIllegalAddress);
  const auto& [callback, data] = *static_cast<const QueueListener*>(listener);
  callback(status, queue, data);
}

}  // namespace

void listen_for_faults() {
  runtime.hsa_amd_register_system_event_handler(
      [](const hsa_amd_event_t* event, void* /*data*/) {
        if (event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT)
          write_fault(FaultKind::kIllegalAddress, event->memory_fault.virtual_address);
        // Success would tell the runtime that the fault has been dealt with.
        return HSA_STATUS_ERROR;
      },
      nullptr);
}

void listen_for_exceptions(ErrorCallback& callback, void*& data) {
  if (callback == nullptr) return;
  inject::guarded([&] {
    auto& listeners = inject::per_process<QueueListeners>();
    const std::lock_guard lock(listeners.mutex);
    data = const_cast<QueueListener*>(&*listeners.all.emplace(callback, data).first);
    callback = on_queue_error;
  });
}

}  // namespace gputap::hsa
