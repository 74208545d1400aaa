#include "inject/backends/opencl/runtime.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "inject/backends/common/polling.h"
#include "inject/backends/opencl/call_tracing.h"
#include "inject/backends/opencl/dependencies.h"
#include "inject/backends/opencl/functions.h"
#include "inject/core/libraries.h"
#include "inject/core/window.h"
#include "schema/call_roles.h"

namespace gputap::opencl {
namespace {

// application -> traced (times the call) -> hooked (follows the work) -> target
cl_icd_dispatch hooked{};
cl_icd_dispatch traced{};
std::atomic<bool> attached{false};

std::atomic<uint64_t> last_correlation{0};
GPUTAP_THREAD_LOCAL uint64_t current_correlation = 0;
GPUTAP_THREAD_LOCAL inject::ApiCall* current_call = nullptr;

uint64_t next_correlation() { return last_correlation.fetch_add(1, std::memory_order_relaxed) + 1; }

template <auto kEntry>
struct Tracer;

template <class Result, class... Parameters, Result (*cl_icd_dispatch::*kEntry)(Parameters...)>
struct Tracer<kEntry> {
  static inline const char* name = nullptr;
  static inline bool matters = false;

  static Result call(Parameters... arguments) {
    return call_traced(name, matters, hooked.*kEntry, arguments...);
  }
};

cl_int get_event_info(cl_event event, cl_event_info name, size_t capacity, void* value, size_t* size) {
  const cl_int result = target.clGetEventInfo(event, name, capacity, value, size);
  if (result == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr) {
    const cl_int status = *static_cast<cl_int*>(value);
    const std::optional<inject::EndedCall> loop = inject::note_query(
        {"clGetEventInfo", event, claim_correlation(), inject::Api::kOpenCl, status > CL_COMPLETE, status});
    if (loop) write_host_waits(*loop, {1, &event});
  }
  return result;
}

template <auto kEntry>
void trace(const char* name) {
  Tracer<kEntry>::name = name;
  Tracer<kEntry>::matters = matters_by_default(name);
  traced.*kEntry = target.*kEntry != nullptr ? Tracer<kEntry>::call : nullptr;
}

}  // namespace

bool matters_by_default(std::string_view name) {
  const CallRole role = role_of_call(name);
  // Vendors' extensions add commands of their own.
  return (role != CallRole::kOther && role != CallRole::kPolls) || name.starts_with("clEnqueue") ||
         name == "clFlush";
}

CallScope::CallScope(const char* name, bool matters)
    : call_{
          .name = name, .correlation = next_correlation(), .api = inject::Api::kOpenCl, .matters = matters} {
  inject::enter_call(call_);
  current_correlation = call_.correlation;
  current_call = matters ? &call_ : nullptr;
}

void CallScope::finish(cl_int result) {
  current_correlation = 0;
  current_call = nullptr;
  inject::leave_call(call_, inject::now(), result);
}

const cl_icd_dispatch* attach(const cl_icd_dispatch& next, size_t entries, const char* way_in) {
  if (!inject::is_recording() || attached.exchange(true)) return nullptr;
  std::memcpy(&target, &next, std::min(sizeof target, entries * sizeof(void*)));
  // The collector thread calls into it for as long as work is open.
  inject::pin_library_of(reinterpret_cast<const void*>(target.clGetEventInfo));

  hooked = target;
  hooked.clGetEventInfo = get_event_info;
  hook_devices(hooked);
  hook_queues(hooked);
  hook_kernels(hooked);
  hook_transfers(hooked);
  hook_markers(hooked);
  hook_memory(hooked);
  hook_extensions(hooked);
  traced = hooked;
#define GPUTAP_TRACE(function, arity) trace<&cl_icd_dispatch::function>(#function);
  GPUTAP_OPENCL_FUNCTIONS(GPUTAP_TRACE)
#undef GPUTAP_TRACE

  inject::guarded([&] { inject::set_property("opencl.way_in", way_in); });
  return &traced;
}

bool is_attached() { return attached.load(); }

inject::WorkOrigin claim_origin(inject::Work work) {
  if (current_call == nullptr) return inject::origin_of(inject::current_stack(), work);
  inject::attribute_call(*current_call, work);
  return {current_call->frame, current_call->signature};
}

bool is_command_wanted() {
  return current_call != nullptr ||
         (!inject::is_paused() && !inject::is_call_wanted(inject::Api::kOpenCl, true));
}

uint64_t claim_correlation() {
  const uint64_t correlation = std::exchange(current_correlation, 0);
  return correlation != 0 ? correlation : next_correlation();
}

}  // namespace gputap::opencl
