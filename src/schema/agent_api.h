// How libgputap and the libraries that stand in for AMD's reach the agent. They are apart so that a program
// which links them sees none of the symbols that the agent interposes.
#pragma once

#include <cstdint>

#include "gputap/gputap.h"

// Result, name, parameters, arguments.
// clang-format off
#define GPUTAP_API_FUNCTIONS(X) \
  X(void, version, (uint32_t* major, uint32_t* minor), (major, minor)) \
  X(uint64_t, timestamp, (), ()) \
  X(const char*, status_message, (gputap_status_t status), (status)) \
  X(const char*, last_error, (), ()) \
  X(const char*, notice, (size_t position), (position)) \
  X(gputap_status_t, initialize, (uint32_t backends), (backends)) \
  X(gputap_status_t, finalize, (), ()) \
  X(gputap_status_t, get_agent, (size_t position, gputap_agent_t* agent), (position, agent)) \
  X(gputap_status_t, find_agent, (uint32_t backend, uint32_t id, gputap_agent_t* agent), (backend, id, agent)) \
  X(gputap_status_t, buffer_create, (const gputap_buffer_options_t* options, gputap_buffer_t* buffer), (options, buffer)) \
  X(gputap_status_t, buffer_flush, (gputap_buffer_t buffer), (buffer)) \
  X(gputap_status_t, buffer_dropped, (gputap_buffer_t buffer, uint64_t* count), (buffer, count)) \
  X(gputap_status_t, buffer_destroy, (gputap_buffer_t buffer), (buffer)) \
  X(gputap_status_t, session_create, (gputap_session_t* session), (session)) \
  X(gputap_status_t, session_add_filter, (gputap_session_t session, const gputap_filter_t* filter), (session, filter)) \
  X(gputap_status_t, session_start, (gputap_session_t session), (session)) \
  X(gputap_status_t, session_stop, (gputap_session_t session), (session)) \
  X(gputap_status_t, session_destroy, (gputap_session_t session), (session)) \
  X(gputap_status_t, push_external_id, (uint64_t id), (id)) \
  X(gputap_status_t, pop_external_id, (uint64_t* id), (id))
// clang-format on

namespace gputap {

// See hsa_profiling.h.
struct HsaProfiling;

// A code object as it is loaded or unloaded. The pointers last for the call.
struct LoadedCode {
  const char* uri;
  uint64_t address;
  uint64_t bytes;
  uint64_t load_delta;
  // Its ELF file. Null on unloading, since the application may have freed it.
  const char* file;
  uint64_t file_bytes;
  bool is_unload;
};

// A library for whose sake every queue is intercepted, from the runtime's start on.
struct HsaClient {
  // Inside hsa_init, once the GPUs are known.
  void (*on_start)();
  void (*on_code)(const LoadedCode& code);
  // Inside the last hsa_shut_down.
  void (*on_end)() = [] {};
};

// What rocprofiler's interfaces can ask for, and a gputap_filter_t cannot.
struct FilterExtras {
  // A recorder's request, as text. It chooses among the dispatches, and describes a thread trace.
  const char* request = nullptr;
  // How many are counted or traced after each start.
  uint64_t most_dispatches = UINT64_MAX;
  // Of a thread trace.
  uint32_t counter_mask = 0;
  uint32_t only_occupancy = 0;
};

// What only the HSA tool's entry points and the libraries that stand in for AMD's need.
struct HsaHooks {
  bool (*load)(void* table);
  void (*unload)();
  bool (*is_running)();
  // Null for a number that has no function.
  const char* (*function_name)(uint32_t api, uint32_t function);
  // From the library's constructor.
  void (*add_client)(const HsaClient* client);
  // Returns once the kernels that have been launched so far have ended, or after that long.
  void (*wait_for_dispatches)(uint64_t patience_ns);
  const HsaProfiling& (*profiling)();
};

struct AgentApi {
#define GPUTAP_MEMBER(Result, name, parameters, arguments) Result(*name) parameters;
  GPUTAP_API_FUNCTIONS(GPUTAP_MEMBER)
#undef GPUTAP_MEMBER
  // A buffer that holds nothing back: its callback gets each record at once, on the thread that has it. A
  // dispatch comes after its counters, among which those without a value are NaN.
  gputap_status_t (*direct_buffer_create)(gputap_buffer_callback_t callback, void* user,
                                          gputap_buffer_t* buffer);
  gputap_status_t (*session_add_filter_with)(gputap_session_t session, const gputap_filter_t* filter,
                                             const FilterExtras* extras);
  // Only for a build with that back end.
  const HsaHooks* hsa;
};

}  // namespace gputap

// The libraries ship together. Rename this when the structs above change.
extern "C" const gputap::AgentApi gputap_agent_api_v1;
