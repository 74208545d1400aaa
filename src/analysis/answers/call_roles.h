// What a call does to the device's pace. It goes by name, so that imported traces are served too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/words.h"

namespace gputap::analysis {

// A copy gives the device work, and may also wait for it.
enum class CallRole : uint8_t {
  kOther,
  kLaunches,
  kCopies,
  kWaits,
  kMakesStreamWait,
  kAllocates,
  kLoadsCode
};

inline CallRole role_of_call(std::string_view name) {
  const std::string lowered = lower_case(name);
  const auto has = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(lowered, mark); });
  };
  if (has({"streamwait", "enqueuebarrier", "enqueuewaitfor"})) return CallRole::kMakesStreamWait;
  if (has({"synchronize", "clfinish", "waitforevents", "signal_wait"})) return CallRole::kWaits;
  if (has({"memcpy", "enqueueread", "enqueuewrite", "enqueuemap", "_copy"})) return CallRole::kCopies;
  if (has({"launch", "enqueue", "memset", "_fill", "prefetch", "write_index", "signal_store"}))
    return CallRole::kLaunches;
  if (has({"moduleload", "libraryload", "funcload", "linkcomplete", "program", "executable_",
           "graphinstantiate"}))
    return CallRole::kLoadsCode;
  if (has({"alloc", "free", "hostregister", "hostunregister", "memcreate", "memrelease", "memmap", "memunmap",
           "createbuffer", "createimage", "releasememobject"}))
    return CallRole::kAllocates;
  return CallRole::kOther;
}

}  // namespace gputap::analysis
