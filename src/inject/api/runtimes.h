// The C API's dealings with the back ends that this build has.
#pragma once

#include <cstdint>

#include "schema/agent_api.h"
#include "schema/records.h"

namespace gputap::api {

// From then on, the back ends' records reach the sessions.
void attach_hub();

void start_runtimes(uint32_t backends);
void release_runtimes();
// After the demand has changed.
void have_runtimes_follow_demand();

void settle_counters();
// For a device's back end.
bool can_count_on(Backend backend);
// Null where CUDA is not in use.
void* cupti_library();

// Only a build with that back end has callers of these.
extern const HsaHooks kHsaHooks;

}  // namespace gputap::api
