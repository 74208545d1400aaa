// Switches CUPTI's tracing on for each window, and off for each pause.
//
// It goes off late: only once every call and kernel of the window has ended. What is launched meanwhile is
// marked as unwanted, so a window has exactly the work that was launched in it.
#pragma once

#include <cupti.h>

#include <cstdint>

namespace gputap::cuda {

// Throws where CUPTI refuses.
void switch_tracing_on();
// Also enables the callbacks that have come to be wanted.
void renew_callbacks();
// A guest needs the records whatever the window, and graphs node by node.
void trace_for_guest(bool has_guest);
// Each holds from now on, in every window.
void trace_page_migration();
void trace_device_graphs();
// Within InitializeInjection. Any later, CUPTI 13.0 crashes the program.
void allow_device_graphs();
// CUPTI keeps the newest migrations to itself until their kind is switched off.
void flush_page_migration();
bool is_own_kind(CUpti_ActivityKind kind);

// Around a thread's outermost call. Where the first gives false, the call is in a pause.
bool admit_call(uint32_t correlation);
void dismiss_call();
// At the exit of a call within which tracing began. The light depth may have recorded its work already.
void note_unentered_call(uint32_t correlation);
// Around a hooked call that CUPTI is yet to see: says whether it is in a window, and holds `admit_call` to
// that.
bool claim_call();
void release_claim();
// Any thread. The second is for each record of a kernel, copy or fill.
bool is_unwanted(uint32_t correlation);
bool is_unwanted_work(uint32_t correlation);

// For the collector thread, before and after a flush.
bool is_ready_to_rest();
void rest(bool holds_records);

}  // namespace gputap::cuda
