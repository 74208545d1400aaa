// The C API's dealings with the back ends that this build has.
#pragma once

#include <cstdint>

#include "schema/agent_api.h"
#include "schema/records.h"

namespace gputap::api {

void start_runtimes(uint32_t backends);
void release_runtimes();
// After the demand has changed.
void have_runtimes_follow_demand();

// Writes what has been counted, and follows a change of agent::counting(). It may wait for a buffer's
// callback.
void settle_counters();
bool can_count_on(Backend backend);
// Null where CUDA is not in use.
void* cupti_library();

extern const HsaHooks kHsaHooks;

}  // namespace gputap::api
