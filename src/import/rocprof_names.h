// Names and numbers that rocprof's files are both read and written by.
#pragma once

#include <array>
#include <string_view>

#include "schema/records.h"

namespace gputap::formats {

// The fixed pids of rocprof's JSON.
inline constexpr uint32_t kRocprofMarkerLane = 0;
inline constexpr uint32_t kRocprofCopyLane = 1;
inline constexpr uint32_t kRocprofHipLane = 2;
inline constexpr uint32_t kRocprofHsaLane = 3;
inline constexpr uint32_t kRocprofFirstGpuLane = 6;

inline bool is_rocprof_api_lane(uint32_t lane) {
  return lane > kRocprofCopyLane && lane < kRocprofFirstGpuLane;
}

struct RocprofCopyName {
  Direction direction;
  // HIP's, which rocprof and rocprofv2 show.
  std::string_view operation;
  std::string_view v3;
};

inline constexpr std::string_view kRocprofFill = "FillBuffer";

inline constexpr std::array kRocprofCopyNames{
    RocprofCopyName{Direction::kHostToDevice, "CopyHostToDevice", "MEMORY_COPY_HOST_TO_DEVICE"},
    RocprofCopyName{Direction::kDeviceToHost, "CopyDeviceToHost", "MEMORY_COPY_DEVICE_TO_HOST"},
    RocprofCopyName{Direction::kDeviceToDevice, "CopyDeviceToDevice", "MEMORY_COPY_DEVICE_TO_DEVICE"},
    RocprofCopyName{Direction::kPeerToPeer, "CopyDeviceToDevice", "MEMORY_COPY_DEVICE_TO_DEVICE"},
    RocprofCopyName{Direction::kHostToHost, "CopyHostToHost", "MEMORY_COPY_HOST_TO_HOST"},
    RocprofCopyName{Direction::kUnknown, "Copy", "MEMORY_COPY_NONE"},
};

inline const RocprofCopyName& rocprof_name_of(Direction direction) {
  for (const RocprofCopyName& name : kRocprofCopyNames) {
    if (name.direction == direction) return name;
  }
  return kRocprofCopyNames.back();
}

}  // namespace gputap::formats
