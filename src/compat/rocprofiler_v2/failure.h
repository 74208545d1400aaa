#pragma once

#include <unistd.h>

#include <cstdio>
#include <span>
#include <string>

#include "base/words.h"
#include "gputap/compat/rocprofiler/v2/rocprofiler.h"
#include "schema/agent_api.h"

namespace gputap::rocprofiler_v2 {

inline const AgentApi& agent() { return gputap_agent_api_v1; }

// Thrown inside the library's functions, and turned into their status.
struct Failure {
  rocprofiler_status_t status;
  std::string message;
};

inline void require(bool condition, const char* message,
                    rocprofiler_status_t status = ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS) {
  if (!condition) throw Failure{status, message};
}

template <class Value>
Value& place_of(Value* pointer) {
  require(pointer != nullptr, "the place for the result is null");
  return *pointer;
}

template <class Item>
std::span<Item> list_of(Item* items, uint64_t count) {
  require(items != nullptr || count == 0, "a list is null");
  return {items, count};
}

// The agent's refusal of a list of counters.
inline Failure refusal(const std::string& message, rocprofiler_status_t otherwise) {
  return {contains(message, " has no counter ") ? ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND : otherwise,
          message};
}

inline void check(gputap_status_t status) {
  if (status == GPUTAP_SUCCESS) return;
  if (status == GPUTAP_ERROR_NOT_FOUND)
    throw Failure{ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND, agent().last_error()};
  throw refusal(agent().last_error(), status == GPUTAP_ERROR_INVALID_ARGUMENT
                                          ? ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS
                                          : ROCPROFILER_STATUS_ERROR);
}

// The interface has no way to ask what was wrong, so it is printed, as by AMD's library.
inline void complain(const char* subject, const char* message) {
  dprintf(STDERR_FILENO, "gputap: %s: %s\n", subject, message);
}

template <class Work>
rocprofiler_status_t with_status(const char* subject, Work&& work) noexcept {
  try {
    work();
    return ROCPROFILER_STATUS_SUCCESS;
  } catch (const Failure& failure) {
    complain(subject, failure.message.c_str());
    return failure.status;
  } catch (const std::exception&) {
    complain(subject, "there is no memory or thread left for it");
    return ROCPROFILER_STATUS_ERROR;
  }
}

// Throws `missing` where the map has no such id.
template <class Map>
auto& entry_of(Map& map, uint64_t id, rocprofiler_status_t missing) {
  const auto found = map.find(id);
  require(found != map.end(), "the id was never given out for this, or has been destroyed", missing);
  return found->second;
}

}  // namespace gputap::rocprofiler_v2
