// Structures that came after ROCm 7.2, and that the build's headers lack. See AMD's hsa_ext_amd.h.
#pragma once

#include <hsa/hsa.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace gputap::hsa {

using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

// hsa_amd_queue_create_desc_t, with the parameters of a compute queue.
struct QueueDescriptor {
  static constexpr uint16_t kVersion = 1;
  static constexpr uint8_t kComputeEngine = 0;

  uint16_t version;
  uint16_t flags;
  uint8_t engine;
  uint32_t ring_bytes;
  uint32_t priority;
  ErrorCallback callback;
  void* callback_data;
  // Null where it could not be made.
  hsa_queue_t* queue;
  const uint32_t* cu_mask;
  hsa_queue_type32_t type;
  uint32_t scratch_bytes;
  uint32_t cu_mask_bits;
  std::array<uint32_t, 9> reserved;
};
static_assert(sizeof(QueueDescriptor) == 96 && offsetof(QueueDescriptor, cu_mask_bits) == 56);

// hsa_amd_memory_copy_op_t. With entries, the fields that are marked lead to lists of that length.
struct CopyOperation {
  static constexpr uint16_t kVersion = 1;
  // The types from 3 to 5 give the addresses of pointers, which the device reads later.
  enum Type : uint16_t { kLinear = 0, kBroadcast = 1, kSwap = 2, kLastIndirect = 5 };

  uint16_t version;
  uint16_t type;
  uint16_t entries;
  hsa_signal_t completion_signal;
  // A list, except in a broadcast.
  const void* from;
  hsa_agent_t from_agent;
  union {
    hsa_agent_t to_agent;
    const hsa_agent_t* to_agents;
  };
  // A list.
  const void* to;
  union {
    size_t bytes;
    // Except in a broadcast.
    const size_t* sizes;
  };
  size_t swapped_bytes;
  std::array<uint64_t, 8> reserved;
};
static_assert(sizeof(CopyOperation) == 128 && offsetof(CopyOperation, bytes) == 48);

// hsa_amd_ext_kernel_dispatch_packet_t. The rest is as in a plain dispatch.
struct ClusterDispatch {
  std::array<uint16_t, 6> header_and_workgroup;
  uint32_t clusters_x;
  uint16_t clusters_y;
  uint16_t clusters_z;
  // In workgroups.
  std::array<uint8_t, 3> cluster_size;
  std::array<uint64_t, 5> rest;
};
static_assert(sizeof(ClusterDispatch) == 64 && offsetof(ClusterDispatch, cluster_size) == 20);

}  // namespace gputap::hsa
