// What each function of CUDA, HIP, HSA and OpenCL does. It goes by name, so that one build serves every
// version of a runtime, and imported traces too.
#pragma once

#include <cstdint>
#include <string_view>

namespace gputap {

enum class CallRole : uint8_t {
  kOther,
  // Gives the device work, such as a kernel, a fill or a prefetch, and does not wait for it.
  kLaunches,
  // Gives the device work, and may wait for it.
  kCopies,
  kWaits,
  // Asks whether work has finished.
  kPolls,
  kRecordsEvent,
  kMakesStreamWait,
  // Or frees, pins or maps.
  kAllocates,
  kLoadsCode,
};

// Without endings such as _ptsz, _spt and _v2.
std::string_view without_variant(std::string_view function);

CallRole role_of_call(std::string_view function);

// Exactly one.
bool launches_kernel(std::string_view function);
bool launches_graph(std::string_view function);

}  // namespace gputap
