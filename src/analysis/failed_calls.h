#pragma once

#include <map>
#include <string_view>

#include "base/words.h"
#include "schema/call_roles.h"
#include "schema/failures.h"

namespace gputap::analysis {

// The calls whose results tell of a device's trouble, by process. Every trace has these, whatever else it
// lacks.
struct FailedCalls {
  // In any order.
  void add(const Call& call, std::string_view name) {
    if (fault_of(call.backend, call.result)) {
      Call& first = first_after_fault.try_emplace(call.process, call).first->second;
      if (call.begin.value < first.begin.value) first = call;
    } else if (says_out_of_memory(call.backend, call.result) && !contains(name, "Host") &&
               role_of_call(name) != CallRole::kOther) {
      Call& last = last_out_of_memory.try_emplace(call.process, call).first->second;
      if (call.end.value > last.end.value) last = call;
    }
  }

  std::map<uint32_t, Call> first_after_fault;
  std::map<uint32_t, Call> last_out_of_memory;
};

}  // namespace gputap::analysis
