// gputap's libraries that stand in for rocprofiler's. They must be there before the runtime starts. Any
// thread.
#pragma once

#include "schema/agent_api.h"

namespace gputap::hsa {

void add_client(const HsaClient* client);
bool has_clients();

// These run the clients' code, so no lock may be held.
void tell_clients_of_start();
void tell_clients_of_end();
void tell_clients_of(const LoadedCode& code);

}  // namespace gputap::hsa
