// The back end for AMD GPUs: a tool of the HSA runtime, with HIP's hooks above it.
#pragma once

#include <cstdint>

namespace gputap::hsa {

// The runtime's OnLoad and OnUnload, through each of gputap's libraries that it finds.
bool load_tool(void* table);
void unload_tool();
// The runtime is about to offer its tables to rocprofiler-sdk, which it does before it loads any tool.
void go_beneath_sdk(void* table);

// For the C API. Starts the runtime with the tool, where the program has it loaded and has not started it
// yet.
void start_for_listener();
void release_for_listener();
void follow_demand();
// Follows a change of agent::counting().
void settle_counters();
// Counters need the queues, which gputap has only where it was there before them.
bool can_count();

// Whether hsa_init has succeeded, and has not been undone.
bool is_running();
// `api` is the bit of HIP or HSA. Null for a number that has no function.
const char* function_name(uint32_t api, uint32_t function);

}  // namespace gputap::hsa
