// libgputap: each function of gputap.h, passed on to the agent.

#include "schema/agent_api.h"

#define GPUTAP_DEFINE(Result, name, parameters, arguments) \
  Result gputap_##name parameters { return gputap_agent_api_v1.name arguments; }
GPUTAP_API_FUNCTIONS(GPUTAP_DEFINE)
