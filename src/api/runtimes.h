// The C API's dealings with the back ends that this build has.
#pragma once

#include <cstdint>

#include "schema/agent_api.h"

namespace gputap::api {

void start_runtimes(uint32_t backends);
void release_runtimes();
// After the demand has changed.
void have_runtimes_follow_demand();

extern const HsaHooks kHsaHooks;

}  // namespace gputap::api
