#pragma once

#include "schema/roctx_hooks.h"

#pragma weak gputap_roctx_hooks_v1

// Null where the program does not run under `gputap record`.
static inline const gputap::RoctxHooks* agent_hooks() { return &gputap_roctx_hooks_v1; }
