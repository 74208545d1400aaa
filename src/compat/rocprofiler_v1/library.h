// What all of librocprofiler64.so.1 shares: failures, settings, its one lock and its ways to the runtime.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gputap/compat/rocprofiler/rocprofiler.h"
#include "schema/agent_api.h"
#include "schema/hsa_profiling.h"

// The runtime's function of that name. Throws where the runtime is not running.
#define GPUTAP_HSA(name) \
  reinterpret_cast<decltype(&::name)>(::gputap::rocprofiler_v1::runtime_function(#name))

namespace gputap::rocprofiler_v1 {

struct Failure {
  std::string message;
  hsa_status_t status = HSA_STATUS_ERROR;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw Failure{message};
}

// For the agent's failures.
inline void require_none(const std::string& failure) { require(failure.empty(), failure.c_str()); }

template <class Value>
Value value_of(Outcome<Value>&& outcome) {
  require_none(outcome.failure);
  return std::move(outcome.value);
}

// For what the callback of an iteration has returned.
inline bool goes_on(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS && status != HSA_STATUS_INFO_BREAK)
    throw Failure{"the callback failed", status};
  return status == HSA_STATUS_SUCCESS;
}

// Of the exception that is being handled. It becomes the thread's last message.
hsa_status_t status_of_exception() noexcept;
const char* last_message();
// On standard error, where AMD's library aborts. Clients therefore have no message of their own there.
void print_last_message();

template <class Work>
hsa_status_t with_status(Work&& work) noexcept {
  try {
    work();
    return HSA_STATUS_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

// Never destroyed, because clients call from their static destructors.
template <class T>
T& lasting() {
  static T& value = *new T;
  return value;
}

struct Library {
  // Guards this and all other state. Never held while the client's code runs, or the agent may wait.
  std::mutex mutex;
  // A dispatch has ended, or a pool has a free entry.
  std::condition_variable changed;
  // ROCP_HSA_INTERCEPT is 1 or 2.
  bool sees_all_queues = false;
  rocprofiler_settings_t settings{.intercept_mode = 1,
                                  .code_obj_tracking = 1,
                                  .trace_size = 32 << 20,
                                  .trace_local = 1,
                                  .timeout = UINT64_MAX};
};

inline Library& library() { return lasting<Library>(); }
inline std::unique_lock<std::mutex> lock_library() { return std::unique_lock(library().mutex); }
rocprofiler_settings_t current_settings();

inline const HsaProfiling& profiling() { return gputap_agent_api_v1.hsa->profiling(); }
void* runtime_function(const char* name);

// For the runtime's *_iterate_* functions.
template <class Item, class Iterate, class... Owner>
std::vector<Item> items_of(Iterate iterate, Owner... owner) {
  std::vector<Item> items;
  const auto keep = [](auto... arguments) {
    const std::tuple given(arguments...);
    return with_status(
        [&] { static_cast<std::vector<Item>*>(std::get<void*>(given))->push_back(std::get<Item>(given)); });
  };
  require(iterate(owner..., keep, &items) == HSA_STATUS_SUCCESS, "the runtime could not list its objects");
  return items;
}

struct AgentFacts {
  hsa_device_type_t type{};
  uint32_t node = 0;
};
AgentFacts facts_of(hsa_agent_t agent);
std::vector<hsa_agent_t> all_gpus();
void require_gpu(hsa_agent_t agent);

// As AMD's library gives it: demangled, with the descriptor's suffix. It lasts.
const char* kernel_name_of(std::string_view symbol);

}  // namespace gputap::rocprofiler_v1
