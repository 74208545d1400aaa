// The two ends of a traced call, for every back end. Hold no Writer across either: users' callbacks run here.
#pragma once

#include <utility>

#include "base/mix.h"
#include "inject/backends/common/polling.h"
#include "inject/core/agent.h"
#include "inject/frameworks/origin.h"
#include "inject/stacks/stacks.h"

namespace gputap::inject {

inline void enter_call(ApiCall& call) {
  if (RecordSink* const to = record_sink()) to->enter(call);
  if (call.matters) {
    call.frame = current_stack(call.begin);
  } else {
    call.begin = now();
  }
}

// Gives the call the origin of the first work that it gives. Later work of the same call takes after that.
inline void attribute_call(ApiCall& call, Work work) {
  if (std::exchange(call.is_attributed, true)) return;
  const WorkOrigin origin = origin_of(call.frame, work);
  call.frame = origin.frame;
  call.signature = origin.signature;
}

inline void leave_call(const ApiCall& call, Time end, int32_t result) {
  if (call.gave_work) note_launching_thread();
  if (call.matters || call.gave_work) note_other_call();
  if (api_level() >= (call.matters || call.gave_work ? wire::ApiLevel::kDefault : wire::ApiLevel::kAll)) {
    if (Writer out; out) {
      out.write(Call{.begin = call.begin,
                     .end = end,
                     .correlation = call.correlation,
                     .name = out.literal(call.name),
                     .result = result,
                     .backend = backend_of(call.api),
                     .frame = call.frame,
                     .signature = call.signature});
    }
  }
  if (RecordSink* const to = record_sink()) to->leave(call, end, result);
}

}  // namespace gputap::inject
