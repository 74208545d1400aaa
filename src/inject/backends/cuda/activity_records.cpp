// CUPTI fills in only its newest layout of each record, but new layouts have only added fields at the end.
// So the layouts of CUDA 12.0 read those of every later version.

#include "inject/backends/cuda/activity_records.h"

#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/failures.h"
#include "inject/backends/cuda/green_contexts.h"
#include "inject/backends/cuda/kernel_ids.h"
#include "inject/backends/cuda/memory_records.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/core/agent.h"

namespace gputap::cuda {
namespace {

Direction direction_of(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return Direction::kHostToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return Direction::kDeviceToHost;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
      return Direction::kDeviceToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return Direction::kHostToHost;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return Direction::kPeerToPeer;
    default:
      return Direction::kUnknown;
  }
}

HostMemory host_memory_of(const CUpti_ActivityMemcpy5& copy) {
  const auto has = [&](CUpti_ActivityMemoryKind kind) {
    return copy.srcKind == kind || copy.dstKind == kind;
  };
  if (has(CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)) return HostMemory::kPageable;
  return has(CUPTI_ACTIVITY_MEMORY_KIND_PINNED) ? HostMemory::kPinned : HostMemory::kUnknown;
}

// Counts the work as lost where it has no usable times.
template <class Activity>
bool check_times(const Activity& activity) {
  if (activity.start != 0 && activity.end >= activity.start) [[likely]] {
    return true;
  }
  inject::report_loss(
      activity.start == 0 || activity.end == 0 ? LossCause::kNoTimes : LossCause::kReversedTimes, 1);
  return false;
}

template <class Record, class Activity>
Record device_work(const Activity& activity) {
  return {.begin{activity.start},
          .end{activity.end},
          // The body of a conditional node has none.
          .correlation = activity.correlationId != 0 || activity.graphNodeId == 0
                             ? correlations.widen(activity.correlationId)
                             : 0,
          .graph_node = activity.graphNodeId,
          .agent = activity.deviceId,
          .queue = activity.streamId,
          .backend = Backend::kCuda};
}

void record_kernel(const CUpti_ActivityKernel9& kernel, bool is_exiting) {
  if (is_unwanted_work(kernel.correlationId)) return;
  auto dispatch = device_work<Dispatch>(kernel);
  if (is_exiting && kernel.end == 0) {
    if (has_faulted()) note_aborted(dispatch);
    return announce_graph_node(kernel);
  }
  const bool is_timed = check_times(kernel);
  inject::Writer out;
  if (!out) return;
  if (!is_timed) {
    out.write_detail(LaunchEnd{
        .correlation = dispatch.correlation, .graph_node = dispatch.graph_node, .backend = Backend::kCuda});
    return;
  }
  const auto items = [](int32_t blocks, int32_t size) {
    return static_cast<uint64_t>(int64_t{blocks} * size);
  };
  const KernelIds::Id id = inject::per_process<KernelIds>().take(dispatch.correlation);
  dispatch.id = id.number;
  dispatch.grid_x = items(kernel.gridX, kernel.blockX);
  dispatch.grid_y = items(kernel.gridY, kernel.blockY);
  dispatch.grid_z = items(kernel.gridZ, kernel.blockZ);
  dispatch.workgroup_x = static_cast<uint32_t>(kernel.blockX);
  dispatch.workgroup_y = static_cast<uint32_t>(kernel.blockY);
  dispatch.workgroup_z = static_cast<uint32_t>(kernel.blockZ);
  dispatch.lds_bytes = static_cast<uint32_t>(kernel.staticSharedMemory + kernel.dynamicSharedMemory);
  dispatch.scratch_bytes = kernel.localMemoryPerThread;
  dispatch.vector_registers = kernel.registersPerThread;
  dispatch.wave_size = kWarpSize;
  dispatch.compute_units = compute_units_of_context(kernel.contextId);
  dispatch.name = out.text(kernel.name);
  out.write(dispatch, id.is_inspected ? wire::MessageHeader::kInspected : 0);
}

// It stands as one kernel, without a shape.
void record_graph(const CUpti_ActivityGraphTrace2& graph, bool is_exiting) {
  if (!is_own_kind(graph.kind) || is_unwanted_work(graph.correlationId)) return;
  const uint64_t correlation = correlations.widen(graph.correlationId);
  if (is_exiting && graph.end == 0) {
    if (has_faulted())
      note_aborted({.correlation = correlation, .agent = graph.deviceId, .queue = graph.streamId});
    return;
  }
  const bool is_timed = check_times(graph);
  const std::string name = "CUDA graph " + std::to_string(graph.graphId);
  inject::Writer out;
  if (!out) return;
  if (!is_timed)
    return void(out.write_detail(LaunchEnd{.correlation = correlation, .backend = Backend::kCuda}));
  out.write(Dispatch{.begin{graph.start},
                     .end{graph.end},
                     .id = inject::per_process<KernelIds>().take(correlation).number,
                     .correlation = correlation,
                     .agent = graph.deviceId,
                     .queue = graph.streamId,
                     .name = out.text(name),
                     .backend = Backend::kCuda});
}

template <class Record, class Activity>
void record_transfer(const CUpti_Activity& any, bool is_exiting) {
  const auto& activity = reinterpret_cast<const Activity&>(any);
  if (is_unwanted_work(activity.correlationId) || (is_exiting && activity.end == 0) || !check_times(activity))
    return;
  auto record = device_work<Record>(activity);
  record.bytes = activity.bytes;
  if constexpr (std::is_same_v<Record, Copy>) record.direction = direction_of(activity.copyKind);
  if constexpr (std::is_same_v<Activity, CUpti_ActivityMemcpyPtoP4>) {
    record.source_agent = activity.srcDeviceId;
    record.destination_agent = activity.dstDeviceId;
  }
  inject::Writer out;
  if (!out) return;
  if constexpr (std::is_same_v<Activity, CUpti_ActivityMemcpy5>) {
    record.host_memory = host_memory_of(activity);
    record.name = out.text(pageable_copy_name(record));
  }
  out.write(record);
}

struct DeviceGraph {
  CUpti_ActivityKind kind;
  uint32_t device;
  uint64_t start;
  uint64_t end;
  uint32_t graph;
};

// It has neither a call nor a stream of the host's.
void record_device_graph(const DeviceGraph& graph, bool is_exiting) {
  if (!is_own_kind(graph.kind) || (is_exiting && graph.end == 0) || !check_times(graph)) return;
  const std::string name = "CUDA graph " + std::to_string(graph.graph) + ", launched by the device";
  if (inject::Writer out; out) {
    out.write(Dispatch{.begin{graph.start},
                       .end{graph.end},
                       .id = inject::per_process<KernelIds>().take(0).number,
                       .agent = graph.device,
                       .name = out.text(name),
                       .backend = Backend::kCuda});
  }
}

struct Decompression {
  CUpti_ActivityKind kind;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  std::array<uint32_t, 2> channel;
  uint32_t correlation;
  uint32_t operations;
  uint64_t source_bytes;
  const void* reserved;
  uint64_t start;
  uint64_t end;
};

void record_decompression(const Decompression& work, bool is_exiting) {
  if (is_unwanted_work(work.correlation) || (is_exiting && work.end == 0) || !check_times(work)) return;
  if (inject::Writer out; out) {
    out.write(Copy{.begin{work.start},
                   .end{work.end},
                   .correlation = correlations.widen(work.correlation),
                   .bytes = work.source_bytes,
                   .agent = work.device,
                   .queue = work.stream,
                   .name = out.text("Decompress"),
                   .backend = Backend::kCuda,
                   .direction = Direction::kDeviceToDevice});
  }
}

}  // namespace

const char* pageable_copy_name(const Copy& copy) {
  if (copy.host_memory != HostMemory::kPageable) return nullptr;
  if (copy.direction == Direction::kHostToDevice) return "Memcpy HtoD (Pageable -> Device)";
  return copy.direction == Direction::kDeviceToHost ? "Memcpy DtoH (Device -> Pageable)" : nullptr;
}

void record_activity(const CUpti_Activity& activity, bool is_exiting) {
  // Either way, what has no end by now never gets one.
  is_exiting = is_exiting || has_faulted();
  switch (static_cast<uint32_t>(activity.kind)) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return record_kernel(reinterpret_cast<const CUpti_ActivityKernel9&>(activity), is_exiting);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return record_graph(reinterpret_cast<const CUpti_ActivityGraphTrace2&>(activity), is_exiting);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return record_transfer<Copy, CUpti_ActivityMemcpy5>(activity, is_exiting);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return record_transfer<Copy, CUpti_ActivityMemcpyPtoP4>(activity, is_exiting);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return record_transfer<Fill, CUpti_ActivityMemset4>(activity, is_exiting);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return record_memory(reinterpret_cast<const CUpti_ActivityMemory3&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return record_pool(reinterpret_cast<const CUpti_ActivityMemoryPool2&>(activity));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return record_migration(reinterpret_cast<const CUpti_ActivityUnifiedMemoryCounter2&>(activity));
    case kDeviceGraphKind:
      return record_device_graph(reinterpret_cast<const DeviceGraph&>(activity), is_exiting);
    case kDecompressionKind:
      return record_decompression(reinterpret_cast<const Decompression&>(activity), is_exiting);
    default:
      return;  // asked for by another client
  }
}

void announce_graph_node(const CUpti_ActivityKernel9& kernel) {
  if (kernel.graphNodeId == 0 || is_unwanted(kernel.correlationId)) return;
  if (inject::Writer out; out) {
    out.write_detail(Launch{.time = inject::now(),
                            .correlation = correlations.widen(kernel.correlationId),
                            .graph_node = kernel.graphNodeId,
                            .name = out.text(kernel.name),
                            .backend = Backend::kCuda});
  }
}

}  // namespace gputap::cuda
