// How gputap's own ROCTX libraries reach the agent, however a program loaded them.
#pragma once

#include <cstdint>

#include "schema/records.h"

namespace gputap {

struct RoctxHooks {
  void (*mark)(const char* name);
  void (*push)(const char* name);
  void (*pop)();
  void (*start)(uint64_t id, const char* name);
  void (*stop)(uint64_t id);
  void (*label)(LabelKind kind, uint64_t object, const char* name);
  // `thread` is 0 for the whole process.
  void (*pause)(uint64_t thread, bool pauses);
};

// Exported by a ROCTX library that calls the hooks itself.
inline constexpr const char* kRoctxCallsHooksSymbol = "gputap_roctx_calls_hooks_v1";

}  // namespace gputap

// Exported by the agent. The libraries refer to it weakly, and work without it.
extern "C" const gputap::RoctxHooks gputap_roctx_hooks_v1;
