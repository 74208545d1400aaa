// What Kineto calls a step and a copy.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/words.h"
#include "schema/records.h"

namespace gputap::formats {

// The step's number follows.
inline constexpr std::string_view kKinetoStep = "ProfilerStep#";

// The arguments that gputap's exports work out for a piece of device work, by the names of `query`'s columns.
inline constexpr std::array<std::string_view, 6> kWorkLabelNames{"operator",         "shapes", "flops",
                                                                 "forward_operator", "module", "phase"};

inline std::string_view kineto_name_of(Direction direction) {
  static constexpr std::array<std::string_view, 9> kNames{"Memcpy",      "Memcpy HtoD",  "Memcpy DtoH",
                                                          "Memcpy DtoD", "Memcpy HtoH",  "Memcpy PtoP",
                                                          "Memcpy Map",  "Memcpy Unmap", "Memcpy Migrate"};
  return kNames[static_cast<size_t>(direction) < kNames.size() ? static_cast<size_t>(direction) : 0];
}

// From such as "Memcpy HtoD (Pageable -> Device)". A is a CUDA array, which lies on the device.
inline Direction direction_in_kineto_name(std::string_view name) {
  // ROCm builds before PyTorch 2.3 kept roctracer's names.
  if (contains(name, "HostToDevice")) return Direction::kHostToDevice;
  if (contains(name, "DeviceToHost")) return Direction::kDeviceToHost;
  if (contains(name, "DeviceToDevice")) return Direction::kDeviceToDevice;
  const std::string_view ends = name.substr(std::min(name.size(), sizeof "Memcpy"), sizeof "HtoD" - 1);
  if (ends.size() != 4 || ends.substr(1, 2) != "to") return Direction::kUnknown;
  if (ends[0] == 'P') return Direction::kPeerToPeer;
  if (ends[0] == 'H') return ends[3] == 'H' ? Direction::kHostToHost : Direction::kHostToDevice;
  return ends[3] == 'H' ? Direction::kDeviceToHost : Direction::kDeviceToDevice;
}

// An allocator's events. gputap gives the driver's allocations another name where tensors lie inside them.
inline constexpr std::string_view kKinetoMemory = "[memory]";
inline constexpr std::string_view kKinetoOutOfMemory = "[OutOfMemory]";
inline constexpr std::string_view kDriverMemory = "[driver memory]";

inline HostMemory host_memory_in_kineto_name(std::string_view name) {
  if (contains(name, "Pageable")) return HostMemory::kPageable;
  return contains(name, "Pinned") ? HostMemory::kPinned : HostMemory::kUnknown;
}

// The key under which gputap lists what a kernel communicates.
inline constexpr std::string_view kOwnCollectives = "collectives";

}  // namespace gputap::formats
