// What the runtimes' results say of a device. HIP has CUDA's numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/records.h"

namespace gputap {

inline constexpr std::string_view kFaultGap = "a fault on the device cost the times of its last work";

// The device has given up the process's work, and every later call fails too.
inline std::optional<FaultKind> fault_of(Backend backend, int32_t result) {
  // NVIDIA's OpenCL has this for a kernel's illegal access. The standard has nothing.
  if (backend == Backend::kOpenCl)
    return result == -9999 ? std::optional(FaultKind::kIllegalAddress) : std::nullopt;
  switch (result) {
    case 700:
    case 717:
      return FaultKind::kIllegalAddress;
    case 702:
      return FaultKind::kTimeout;
    case 710:
      return FaultKind::kAssertion;
    case 714:
      return FaultKind::kStackOverflow;
    case 715:
    case 718:
      return FaultKind::kIllegalInstruction;
    case 716:
      return FaultKind::kMisalignedAddress;
    case 719:
    case 721:
      return FaultKind::kOther;
    case 214:
    case 220:
    case 226:
      return FaultKind::kHardware;
    default:
      return std::nullopt;
  }
}

inline bool says_out_of_memory(Backend backend, int32_t result) {
  // OpenCL may allocate only when a buffer is first used, and then fails there.
  return result == (backend == Backend::kOpenCl ? -4 : 2);
}

}  // namespace gputap
