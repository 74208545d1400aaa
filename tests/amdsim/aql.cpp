#include "amdsim/aql.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <iterator>
#include <optional>

#include "amdsim/events.h"
#include "amdsim/kernels.h"
#include "amdsim/log.h"
#include "amdsim/pm4.h"
#include "amdsim/registers.h"
#include "amdsim/thread_trace.h"

namespace amdsim {
namespace {

constexpr uint64_t kControlPacketNs = 1000;
constexpr uint64_t kSlowKernelNs = 200'000'000;

// What all packets have in common.
struct Packet {
  uint16_t header;
  uint8_t vendor_format;
  std::array<uint8_t, 53> body;
  hsa_signal_t completion_signal;
};

enum VendorFormat { kPm4Buffer = 1, kBarrierValue = 2, kClusterDispatch = 3, kReserved = 200 };

// In the place of a dispatch's grid.
struct ClusterGrid {
  uint32_t clusters_x;
  uint16_t clusters_y;
  uint16_t clusters_z;
  std::array<uint8_t, 4> workgroups_in_cluster;
};

struct BarrierValuePacket {
  uint64_t header;
  hsa_signal_t signal;
  int64_t value;
  int64_t mask;
  uint32_t condition;
  std::array<uint32_t, 7> rest;
};

struct Pm4Packet {
  uint32_t header;
  uint32_t jump_command;
  uint32_t address_low;
  uint32_t address_high;
  uint32_t words;
  std::array<uint32_t, 11> rest;
};

struct Interval {
  uint64_t start_ns;
  uint64_t end_ns;
};

// It starts on a tick, so that the log and the signal's timestamps agree.
Interval starting_now(uint64_t duration_ns) {
  const uint64_t start_ns = now_ns() / kNsPerTick * kNsPerTick;
  return {start_ns, start_ns + duration_ns};
}

int packet_type(uint16_t header) { return header & 0xff; }

int64_t signal_value(hsa_signal_t signal) {
  return __atomic_load_n(&gpu_pointer<amd_signal_t>(signal.handle)->value, __ATOMIC_ACQUIRE);
}

bool has_reached_zero(hsa_signal_t signal) { return signal.handle != 0 && signal_value(signal) == 0; }

bool is_satisfied(const BarrierValuePacket& barrier) {
  if (barrier.signal.handle == 0) return true;
  const int64_t seen = signal_value(barrier.signal) & barrier.mask;
  switch (barrier.condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return seen == barrier.value;
    case HSA_SIGNAL_CONDITION_NE:
      return seen != barrier.value;
    case HSA_SIGNAL_CONDITION_LT:
      return seen < barrier.value;
    default:
      return seen >= barrier.value;
  }
}

uint64_t count_workgroups(const Dispatch& dispatch) {
  return divide_up(dispatch.grid_size_x, dispatch.workgroup_size_x) *
         divide_up(dispatch.grid_size_y, dispatch.workgroup_size_y) *
         divide_up(dispatch.grid_size_z, dispatch.workgroup_size_z);
}

std::optional<Dispatch> dispatch_in(const Packet& packet) {
  auto dispatch = std::bit_cast<Dispatch>(packet);
  if (packet_type(packet.header) == HSA_PACKET_TYPE_KERNEL_DISPATCH) return dispatch;
  if (packet_type(packet.header) != HSA_PACKET_TYPE_VENDOR_SPECIFIC ||
      packet.vendor_format != kClusterDispatch)
    return std::nullopt;
  const auto grid = std::bit_cast<ClusterGrid>(
      std::array{dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z});
  dispatch.grid_size_x = grid.clusters_x * grid.workgroups_in_cluster[0] * dispatch.workgroup_size_x;
  dispatch.grid_size_y =
      uint32_t{grid.clusters_y} * grid.workgroups_in_cluster[1] * dispatch.workgroup_size_y;
  dispatch.grid_size_z =
      uint32_t{grid.clusters_z} * grid.workgroups_in_cluster[2] * dispatch.workgroup_size_z;
  return dispatch;
}

class AqlProcessor {
 public:
  explicit AqlProcessor(const Ring& ring) : ring_(ring) {}

  void run_packet(uint64_t index) {
    const Packet packet = take_packet(index);
    const std::optional<Dispatch> dispatch = dispatch_in(packet);
    const Interval interval = dispatch ? run_dispatch(*dispatch, index) : run_control_packet(packet, index);
    if (packet.completion_signal.handle != 0) complete(packet.completion_signal, interval);
  }

 private:
  // The slot is handed back before the work is done, so the read index says nothing of completion.
  Packet take_packet(uint64_t index) const {
    Packet& slot = *gpu_pointer<Packet>(ring_.base + index * sizeof(Packet) % ring_.bytes);
    ring_.wait_until([&] { return packet_type(load_acquire(slot.header)) != HSA_PACKET_TYPE_INVALID; });
    const Packet packet = slot;
    store_release<uint16_t>(slot.header, HSA_PACKET_TYPE_INVALID);
    ring_.consume_up_to(index + 1);
    return packet;
  }

  Interval run_dispatch(const Dispatch& dispatch, uint64_t index) {
    const uint64_t workgroup_size =
        uint64_t{dispatch.workgroup_size_x} * dispatch.workgroup_size_y * dispatch.workgroup_size_z;
    if (workgroup_size == 0) fatal("empty workgroup");
    const uint64_t workgroups = count_workgroups(dispatch);
    const uint64_t waves = workgroups * divide_up(workgroup_size, kWaveSize);
    count_waves(ring_.gpu, waves);

    const Kernel& kernel = kernels_.find(dispatch.kernel_object);
    if (kernel.never_ends) {
      log_line("stuck name=%s gpu=%u queue=%u", kernel.name.c_str(), ring_.gpu, ring_.id);
      ring_.wait_until([] { return false; });
    }
    const Interval interval = starting_now(
        kernel.is_slow ? kSlowKernelNs : settings().kernel_ns + workgroups * settings().workgroup_ns);
    // The third quadword of a kernel's descriptor leads to its code.
    trace_dispatch(ring_.gpu, dispatch.kernel_object + gpu_pointer<uint64_t>(dispatch.kernel_object, 3)[2],
                   waves, interval.start_ns);
    const char* name = run_kernel(kernel, dispatch);
    ring_.wait_until_ns(interval.end_ns);
    log_line(
        "dispatch name=%s workgroups=%lu gpu=%u queue=%u index=%lu start=%lu end=%lu "
        "grid=%u,%u,%u workgroup=%u,%u,%u lds=%u scratch=%u",
        name, workgroups, ring_.gpu, ring_.id, index, interval.start_ns, interval.end_ns,
        dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z, dispatch.workgroup_size_x,
        dispatch.workgroup_size_y, dispatch.workgroup_size_z, dispatch.group_segment_size,
        dispatch.private_segment_size);
    return interval;
  }

  Interval run_control_packet(const Packet& packet, uint64_t index) const {
    const char* kind = obey(packet);
    const Interval interval = starting_now(kControlPacketNs);
    ring_.wait_until_ns(interval.end_ns);
    log_line("%s gpu=%u queue=%u index=%lu start=%lu end=%lu", kind, ring_.gpu, ring_.id, index,
             interval.start_ns, interval.end_ns);
    return interval;
  }

  // Returns the packet's name in the log.
  const char* obey(const Packet& packet) const {
    const int type = packet_type(packet.header);
    if (type == HSA_PACKET_TYPE_BARRIER_AND) {
      const auto barrier = std::bit_cast<hsa_barrier_and_packet_t>(packet);
      for (const hsa_signal_t signal : barrier.dep_signal)
        ring_.wait_until([signal] { return signal.handle == 0 || has_reached_zero(signal); });
      return "barrier_and";
    }
    if (type == HSA_PACKET_TYPE_BARRIER_OR) {
      const auto barrier = std::bit_cast<hsa_barrier_or_packet_t>(packet);
      ring_.wait_until([&] {
        return std::any_of(std::begin(barrier.dep_signal), std::end(barrier.dep_signal), has_reached_zero);
      });
      return "barrier_or";
    }
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet.vendor_format == kBarrierValue) {
      ring_.wait_until([&] { return is_satisfied(std::bit_cast<BarrierValuePacket>(packet)); });
      return "barrier_value";
    }
    const auto pm4 = std::bit_cast<Pm4Packet>(packet);
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet.vendor_format == kPm4Buffer) {
      run_pm4(ring_.gpu, join(pm4.address_low & ~3u, pm4.address_high & 0xffff), pm4.words & 0xfffff);
      return "pm4";
    }
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet.vendor_format == kReserved) return "nothing";
    fatal("queue %u: unknown AQL packet %#x", ring_.id, pm4.header);
  }

  // Timestamps first, then the decrement, then the interrupt.
  void complete(hsa_signal_t handle, Interval interval) const {
    auto& signal = *gpu_pointer<amd_signal_t>(handle.handle);
    auto& queue = *gpu_pointer<amd_queue_t>(ring_.read_pointer - offsetof(amd_queue_t, read_dispatch_id));
    if ((load_acquire(queue.queue_properties) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) {
      signal.start_ts = to_ticks(interval.start_ns);
      signal.end_ts = to_ticks(interval.end_ns);
    }
    // Read these now: a waiter may destroy the signal as soon as it has been decremented.
    const bool interrupts = signal.event_mailbox_ptr != 0;
    const uint32_t event = signal.event_id;
    __atomic_fetch_sub(&signal.value, 1, __ATOMIC_ACQ_REL);
    if (interrupts) raise_event(event);
  }

  const Ring& ring_;
  KernelCache kernels_;
};

}  // namespace

void process_aql(const Ring& ring) {
  AqlProcessor processor(ring);
  ring.serve([&](uint64_t index) {
    processor.run_packet(index);
    return index + 1;
  });
}

}  // namespace amdsim
