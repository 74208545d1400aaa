#include "inject/backends/hsa/packets.h"

#include <bit>
#include <span>

#include "inject/backends/hsa/blits.h"
#include "inject/backends/hsa/dispatch_counters.h"
#include "inject/backends/hsa/hip.h"
#include "inject/backends/hsa/hip_collectives.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/queue_table.h"
#include "inject/backends/hsa/ring_wrap.h"
#include "inject/backends/hsa/samplers.h"
#include "inject/backends/hsa/watches.h"

namespace gputap::hsa {
namespace {

// The quirks of ring_room.h and ring_wrap.h.
bool must_keep_room = false;
bool must_guard_wrap = false;
bool has_batches = false;

enum class PacketKind : uint8_t { kDispatch, kClusterDispatch, kBarrier, kMarker, kOther, kUnknown };

unsigned type_in(uint16_t header) { return header & 0xffU; }

PacketKind kind_of(const Packet& packet, const Queue& queue) {
  const unsigned type = type_in(packet.header);
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) return PacketKind::kDispatch;
  if (type == HSA_PACKET_TYPE_BARRIER_AND || type == HSA_PACKET_TYPE_BARRIER_OR) return PacketKind::kBarrier;
  // Other agents give the formats other meanings.
  if (type != HSA_PACKET_TYPE_VENDOR_SPECIFIC || !queue.device.is_gpu) return PacketKind::kOther;
  // The byte after the header.
  switch (static_cast<uint8_t>(packet.setup)) {
    case 0:
    case 1:  // PM4 commands
      return PacketKind::kOther;
    case 2:
      return PacketKind::kBarrier;
    case 3:
    case 4:  // The same, with a launch descriptor
      return PacketKind::kClusterDispatch;
    case 0xfe:
      return PacketKind::kMarker;
    default:
      return PacketKind::kUnknown;
  }
}

Dispatch dispatch_of(const Packet& packet, PacketKind kind, const Kernel* kernel) {
  const KernelResources resources = kernel != nullptr ? kernel->resources : KernelResources{};
  // The packet adds what the launch asked for to what the code needs.
  Dispatch dispatch{
      .grid_x = packet.grid_size_x,
      .grid_y = packet.grid_size_y,
      .grid_z = packet.grid_size_z,
      .workgroup_x = packet.workgroup_size_x,
      .workgroup_y = packet.workgroup_size_y,
      .workgroup_z = packet.workgroup_size_z,
      .lds_bytes = std::max(packet.group_segment_size, kernel != nullptr ? kernel->lds_bytes : 0),
      .scratch_bytes = std::max(packet.private_segment_size, kernel != nullptr ? kernel->scratch_bytes : 0),
      .vector_registers = resources.vector_registers,
      .accumulation_registers = resources.accumulation_registers,
      .scalar_registers = resources.scalar_registers,
      .wave_size = resources.wave_size};
  if (kind == PacketKind::kClusterDispatch) {
    const auto clusters = std::bit_cast<ClusterDispatch>(packet);
    dispatch.grid_x = uint64_t{clusters.clusters_x} * clusters.cluster_size[0] * packet.workgroup_size_x;
    dispatch.grid_y = uint64_t{clusters.clusters_y} * clusters.cluster_size[1] * packet.workgroup_size_y;
    dispatch.grid_z = uint64_t{clusters.clusters_z} * clusters.cluster_size[2] * packet.workgroup_size_z;
  }
  return dispatch;
}

Work work_in(const Packet& packet, PacketKind kind, const Queue& queue, const Origin& origin) {
  Work work{.record = Barrier{}, .agent = queue.device.handle};
  if (kind != PacketKind::kBarrier) {
    work.kernel = find_kernel(packet.kernel_object);
    if (work.kernel != nullptr && work.kernel->blit != Blit::kNone) {
      work.record = piece_of(work.kernel->blit, packet.kernarg_address, queue.device);
    } else {
      work.record = dispatch_of(packet, kind, work.kernel.get());
    }
  }
  std::visit(
      [&](auto& record) {
        record.correlation = origin.correlation;
        record.agent = queue.device.node;
        record.queue = queue.id;
        record.backend = Backend::kHsa;
      },
      work.record);
  return work;
}

// Only the thread that launches knows its operator, and a graph's kernels came from others.
inject::WorkOrigin origin_of(const Dispatch& dispatch, const Kernel* kernel, const Origin& origin) {
  OpenCall* call = outermost_call;
  if (call == nullptr || call->correlation != origin.correlation || origin.is_in_graph) return {origin.frame};
  inject::attribute_call(*call, {mix(reinterpret_cast<uintptr_t>(kernel), dispatch.grid_x,
                                     dispatch.grid_y << 32 | dispatch.grid_z),
                                 true});
  return {call->frame, call->signature};
}

void announce(const Dispatch& dispatch, const Kernel* kernel, const Origin& origin) {
  const inject::WorkOrigin from = origin_of(dispatch, kernel, origin);
  if (inject::Writer out; out) {
    out.write_detail(Launch{.time = inject::now(),
                            .correlation = dispatch.correlation,
                            .graph_node = dispatch.graph_node,
                            .thread = origin.thread,
                            .name = kernel != nullptr ? out.text(kernel->name) : StringId{},
                            .backend = Backend::kHsa,
                            .dispatch = dispatch.id,
                            .frame = from.frame,
                            .signature = from.signature});
  }
  if (origin.correlation == current_correlation())
    note_collective_kernel(dispatch, kernel != nullptr ? kernel->name.c_str() : nullptr);
  if (!origin.is_in_hip_call) note_launch_outside_hip();
}

void pass_over(const Packet& packet) {
  if (packet.completion_signal.handle != 0) tracker().release(packet.completion_signal, false);
}

// RingRoom must know how full the ring is in a pause as well.
void follow_unrecorded(Packet& packet, Queue& queue) {
  Work work{.record = Barrier{}, .agent = queue.device.handle, .is_recorded = false};
  packet.completion_signal = tracker().follow(queue.lane, work, {}, packet.completion_signal);
}

// ROCm 7 submits all the packets that wait as one batch, under the first one's index, and a tool above may
// have added its own anywhere. So each is compared with the next in the application's ring, which the runtime
// clears only afterwards. An added one goes with the packet before it, or with the first.
Queue::Reservation take_reservation(const Packet& packet, Queue& queue) {
  const Packet& next =
      static_cast<const Packet*>(queue.handle->base_address)[queue.next_index % queue.handle->size];
  const bool is_next = &packet == &next ||
                       (type_in(__atomic_load_n(&next.header, __ATOMIC_ACQUIRE)) == type_in(packet.header) &&
                        next.kernel_object == packet.kernel_object);
  const uint64_t index = is_next ? queue.next_index++ : std::max(queue.next_index, queue.batch_index + 1) - 1;
  Queue::Reservation& reserved = queue.reservation(index);
  if (reserved.index == index)
    return {index, reserved.origin, is_next ? std::exchange(reserved.transfer, nullptr) : nullptr};
  if (!inject::is_work_wanted()) return {index};
  return {index, claim_origin(), hold_current_transfer()};
}

// Gives the packet to submit. `then` gets it first, with its work, if it runs a kernel.
Packet follow(const Packet& given, Queue& queue, const Queue::Reservation& reserved, uint64_t watch,
              const auto& then) {
  const PacketKind kind = kind_of(given, queue);
  Packet packet = given;
  if (kind == PacketKind::kMarker || kind == PacketKind::kOther || kind == PacketKind::kUnknown) {
    if (kind != PacketKind::kMarker) pass_over(packet);
    if (kind == PacketKind::kUnknown && !queue.has_unknown_packets) {
      queue.has_unknown_packets = true;
      inject::report_gap("a queue has packets of a kind that gputap does not know, so their work is missing");
    }
    if (reserved.transfer != nullptr) reserved.transfer->release();
    return packet;
  }
  // It may be submitted long after it was written, in another window.
  const bool is_recorded = reserved.origin.correlation != 0;
  if (!is_recorded && watch == 0 && !has_meters.load(std::memory_order_relaxed)) {
    must_keep_room ? follow_unrecorded(packet, queue) : pass_over(packet);
    return packet;
  }
  Work work = work_in(packet, kind, queue, reserved.origin);
  work.transfer = reserved.transfer;
  work.is_recorded = is_recorded;
  work.watch = watch;
  packet.completion_signal = tracker().follow(queue.lane, work, reserved.origin, packet.completion_signal);
  if (const auto* dispatch = std::get_if<Dispatch>(&work.record); dispatch != nullptr && is_recorded)
    announce(*dispatch, work.kernel.get(), reserved.origin);
  if (kind != PacketKind::kBarrier) then(work, packet);
  return packet;
}

Watches::Ticket offer_to_client(const Packet& packet, const Queue& queue, const Queue::Reservation& reserved,
                                bool is_first) {
  if (!are_packets_wanted.load(std::memory_order_relaxed)) return {};
  const bool is_dispatch = kind_of(packet, queue) == PacketKind::kDispatch;
  const std::shared_ptr<const Kernel> kernel = is_dispatch ? find_kernel(packet.kernel_object) : nullptr;
  const char* symbol = kernel != nullptr ? kernel->name.c_str() : "";
  return watches().offer(
      {.packet = &packet,
       .agent = queue.device.handle,
       .node = queue.device.node,
       .is_gpu = queue.device.is_gpu,
       .queue = queue.handle,
       .queue_id = queue.id,
       .index = reserved.index,
       .thread = reserved.origin.thread != 0 ? reserved.origin.thread : inject::this_thread(),
       .symbol = is_dispatch ? symbol : nullptr,
       .can_be_watched = is_dispatch && (kernel == nullptr || kernel->blit == Blit::kNone),
       .may_wait_for_earlier = is_first},
      queue.device);
}

void append_with_counters(const Packet& given, Queue& queue, std::vector<Packet>& packets) {
  const Queue::Reservation reserved = take_reservation(given, queue);
  const uint64_t awaited =
      has_meters && given.completion_signal.handle != 0 ? watches().latest_awaited(queue.id) : 0;
  // The client may open a meter there, and may wait for results.
  const Watches::Ticket watch = offer_to_client(given, queue, reserved, packets.empty());
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  const std::unique_lock turn = dispatch_counters().take_turn();
  if (awaited != 0) dispatch_counters().await_watches(queue.id, awaited, packets);
  bool is_wrapped = false;
  const Packet followed =
      follow(given, queue, reserved, watch.number, [&](const Work& work, const Packet& packet) {
        if (counting == nullptr) return;
        if (counting->is_sampling()) return samplers().prepare(queue.device, queue.id, counting, packets);
        if (has_meters && watch.profile == nullptr) samplers().enable(queue.device, queue.id, packets);
        dispatch_counters().wrap(work, packet, counting, watch.profile, packets);
        is_wrapped = true;
      });
  if (!is_wrapped) packets.push_back(followed);
}

std::vector<Packet> with_counters(std::span<const Packet> given, Queue& queue) {
  std::vector<Packet> packets;
  for (const Packet& each : given) append_with_counters(each, queue, packets);
  return packets;
}

// A batch would otherwise need the buffers of all its kernels at once. The runtime keeps the order of several
// submissions only while the device's ring has room, so this leaves the rest in `given` when that is in
// doubt.
void submit_singly(std::span<const Packet>& given, Queue& queue,
                   hsa_amd_queue_intercept_packet_writer submit) {
  // Twice what one packet can become.
  constexpr size_t kPlacesForEach = 12;
  // Otherwise no kernel needs a buffer, and packets pass that the tracker does not count.
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  if (!has_meters && (counting == nullptr || counting->is_sampling())) return;
  while (given.size() > 1 && (tracker().count_open(queue.lane) + 2) * kPlacesForEach < queue.handle->size) {
    const std::vector<Packet> packets = with_counters(given.first(1), queue);
    submit(packets.data(), packets.size());
    given = given.subspan(1);
    inject::guarded([] { dispatch_counters().catch_up(); });
  }
}

Queue* find_intercepted(const hsa_queue_t* handle) {
  return is_intercepting() ? queues().find(handle) : nullptr;
}

template <auto kEntry>
uint64_t reserve(const hsa_queue_t* handle, uint64_t count) {
  Queue* queue = count != 0 ? find_intercepted(handle) : nullptr;
  if (queue == nullptr) return (runtime.*kEntry)(handle, count);
  const uint64_t first =
      must_guard_wrap ? reserve_guarded(*queue, count, runtime.*kEntry) : (runtime.*kEntry)(handle, count);
  const Origin origin =
      is_own_work_wanted() ? claim_origin() : Origin{.thread = is_watching() ? inject::this_thread() : 0};
  if (outermost_call != nullptr) outermost_call->last_queue = {queue->device.node, queue->id};
  for (uint64_t index = first; index < first + std::min<uint64_t>(count, handle->size); ++index)
    queue->reservation(index) = {index, origin, hold_current_transfer()};
  return first;
}

template <auto kEntry>
uint64_t exchange_write_index(const hsa_queue_t* handle, uint64_t expected, uint64_t end) {
  if (find_intercepted(handle) != nullptr) wait_to_wrap(handle, expected, end);
  return (runtime.*kEntry)(handle, expected, end);
}

template <auto kEntry>
void store_write_index(const hsa_queue_t* handle, uint64_t end) {
  if (find_intercepted(handle) != nullptr)
    wait_to_wrap(handle, runtime.hsa_queue_load_write_index_relaxed(handle), end);
  (runtime.*kEntry)(handle, end);
}

}  // namespace

// The runtime holds the queue's lock. ROCm 5 allows one call of `submit`.
void on_packets(const void* packets, uint64_t count, uint64_t index, void* data,
                hsa_amd_queue_intercept_packet_writer submit) {
  Queue& queue = *static_cast<Queue*>(data);
  // A tool above may pass one batch on in several calls.
  if (std::exchange(queue.batch_index, index) != index) queue.next_index = index;
  // What is left to submit.
  std::span given(static_cast<const Packet*>(packets), count);
  const auto plainly = [&](const Packet& packet) {
    return follow(packet, queue, take_reservation(packet, queue), 0,
                  [](const Work& /*work*/, const Packet& /*packet*/) {});
  };
  Packet only{};
  std::vector<Packet> several;
  inject::guarded([&] {
    if (inject::is_counting() || is_watching()) [[unlikely]] {
      if (has_batches) submit_singly(given, queue, submit);
      several = with_counters(given, queue);
    } else if (count == 1) {
      only = plainly(given[0]);
      given = {&only, 1};
      return;
    } else {
      several.reserve(count);
      for (const Packet& packet : given) several.push_back(plainly(packet));
    }
    given = several;
  });
  if (must_keep_room) inject::guarded([&] { queue.room.wait_for(given.size()); });
  submit(given.data(), given.size());
  if (tracker().is_behind()) inject::guarded([] { tracker().collect(); });
  if (given.size() > 1) inject::guarded([] { dispatch_counters().catch_up(); });
}

void submit_packet(hsa_queue_t* queue, Packet packet) {
  const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
  const uint64_t index = reserve<&Functions::hsa_queue_add_write_index_relaxed>(queue, 1);
  while (index - runtime.hsa_queue_load_read_index_scacquire(queue) >= queue->size)
    sleep_ns(50 * kMicrosecond);
  Packet& slot = static_cast<Packet*>(queue->base_address)[index % queue->size];
  slot = packet;
  __atomic_store_n(&slot.header, header, __ATOMIC_RELEASE);
  runtime.hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}

void hook_packets(Functions& functions, bool is_rocm5) {
  must_keep_room = is_rocm5;
  // The tables tell ROCm 7.1 and 7.2 from the releases around them.
  has_batches = runtime.hsa_amd_ais_file_write != nullptr;
  must_guard_wrap = has_batches && runtime.hsa_amd_queue_create == nullptr;
#define GPUTAP_HOOK(name, hook) functions.name = hook<&Functions::name>
  GPUTAP_HOOK(hsa_queue_add_write_index_relaxed, reserve);
  GPUTAP_HOOK(hsa_queue_add_write_index_scacquire, reserve);
  GPUTAP_HOOK(hsa_queue_add_write_index_screlease, reserve);
  GPUTAP_HOOK(hsa_queue_add_write_index_scacq_screl, reserve);
  if (must_guard_wrap) {
    GPUTAP_HOOK(hsa_queue_cas_write_index_relaxed, exchange_write_index);
    GPUTAP_HOOK(hsa_queue_cas_write_index_scacquire, exchange_write_index);
    GPUTAP_HOOK(hsa_queue_cas_write_index_screlease, exchange_write_index);
    GPUTAP_HOOK(hsa_queue_cas_write_index_scacq_screl, exchange_write_index);
    GPUTAP_HOOK(hsa_queue_store_write_index_relaxed, store_write_index);
    GPUTAP_HOOK(hsa_queue_store_write_index_screlease, store_write_index);
  }
#undef GPUTAP_HOOK
  functions.hsa_signal_destroy = [](hsa_signal_t signal) {
    if (is_intercepting()) inject::guarded([&] { tracker().release(signal, true); });
    return runtime.hsa_signal_destroy(signal);
  };
}

}  // namespace gputap::hsa
