// Makes each of the application's queues one whose packets pass through gputap on their way to the device.

#include "backends/hsa/queues.h"

#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <span>

#include "agent/libraries.h"
#include "backends/hsa/devices.h"
#include "backends/hsa/dispatch_counters.h"
#include "backends/hsa/hip.h"
#include "backends/hsa/mode.h"
#include "backends/hsa/ring_room.h"
#include "backends/hsa/samplers.h"
#include "backends/hsa/tracker.h"

namespace gputap::hsa {
namespace {

// In the byte after a vendor packet's header.
constexpr uint8_t kBarrierValueFormat = 2;
constexpr uint8_t kMarkerFormat = 0xfe;

struct Queue {
  struct Reservation {
    uint64_t index = UINT64_MAX;
    Origin origin;
    // A packet may be submitted long after it was written, in another window.
    bool is_wanted = false;
  };

  Lane& lane;
  Device device;
  uint32_t id;
  // Who took each place in the ring. A packet is submitted by whichever thread rings the doorbell next, or by
  // the runtime's own. Places are taken before they are free, so this is twice the ring. The packet's header
  // publishes it.
  std::vector<Reservation> reservations;
  RingRoom room;
};

bool must_guard_rings = false;

class Queues {
 public:
  // Without a lock, for every packet. Null also where another queue has the same slot.
  Queue* find(const hsa_queue_t* handle) {
    const Slot& slot = slot_of(handle);
    return slot.handle.load(std::memory_order_acquire) == handle ? slot.queue : nullptr;
  }

  Queue& add(const hsa_queue_t* handle, const Device& device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Queue>& queue = owned_[handle];
    Lane& lane = tracker().add_lane();
    queue = std::make_unique<Queue>(Queue{lane, device, ++last_id_,
                                          std::vector<Queue::Reservation>(size_t{2} * handle->size),
                                          RingRoom(lane, handle->size)});
    if (Slot& slot = slot_of(handle); slot.handle.load() == nullptr) {
      slot.queue = queue.get();
      slot.handle.store(handle, std::memory_order_release);
    }
    return *queue;
  }

  std::unique_ptr<Queue> remove(const hsa_queue_t* handle) {
    const std::lock_guard lock(mutex_);
    auto removed = owned_.extract(handle);
    if (!removed) return nullptr;
    slot_of(handle).handle.compare_exchange_strong(handle, nullptr);
    return std::move(removed.mapped());
  }

  bool contains(const hsa_queue_t* handle) {
    const std::lock_guard lock(mutex_);
    return owned_.contains(handle);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    for (Slot& slot : slots_) slot.handle.store(nullptr);
    owned_.clear();
  }

 private:
  struct Slot {
    std::atomic<const hsa_queue_t*> handle{nullptr};
    Queue* queue = nullptr;
  };

  // The runtime counts its queues' ids up.
  Slot& slot_of(const hsa_queue_t* handle) { return slots_[handle->id % slots_.size()]; }

  std::array<Slot, 1024> slots_;
  std::mutex mutex_;
  std::map<const hsa_queue_t*, std::unique_ptr<Queue>> owned_;
  uint32_t last_id_ = 0;
};

Queues& queues() { return agent::per_process<Queues>(); }

Work dispatch_of(const Packet& packet, const Queue& queue, const Origin& origin) {
  std::shared_ptr<const Kernel> kernel = find_kernel(packet.kernel_object);
  const KernelResources resources = kernel != nullptr ? kernel->resources : KernelResources{};
  // The packet adds what the launch asked for to what the code needs.
  const Dispatch dispatch{
      .correlation = origin.correlation,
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
      .wave_size = resources.wave_size,
      .agent = queue.device.node,
      .queue = queue.id,
      .backend = Backend::kHsa};
  return {dispatch, std::move(kernel), queue.device.handle};
}

void announce(const Work& work, const Origin& origin) {
  const auto& dispatch = std::get<Dispatch>(work.record);
  if (agent::Writer out; out) {
    out.write_detail(Launch{.time = agent::now(),
                            .correlation = dispatch.correlation,
                            .graph_node = dispatch.graph_node,
                            .thread = origin.thread,
                            .name = work.kernel != nullptr ? out.text(work.kernel->name) : Text{},
                            .backend = Backend::kHsa,
                            .dispatch = dispatch.id,
                            .frame = origin.frame});
  }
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

// Gives the packet the signal to submit it with. `then` gets it if it is a dispatch.
void follow(Packet& packet, Queue& queue, uint64_t index, const auto& then) {
  const unsigned type = packet.header & 0xffU;
  const auto format = static_cast<uint8_t>(packet.setup);
  if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && format == kMarkerFormat) return;
  const bool is_dispatch = type == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  const bool is_barrier = type == HSA_PACKET_TYPE_BARRIER_AND || type == HSA_PACKET_TYPE_BARRIER_OR ||
                          (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && format == kBarrierValueFormat);
  const Queue::Reservation& reserved = queue.reservations[index & (queue.reservations.size() - 1)];
  if (!is_dispatch && !is_barrier) return pass_over(packet);
  if (reserved.index == index ? !reserved.is_wanted : !agent::is_work_wanted())
    return must_guard_rings ? follow_unrecorded(packet, queue) : pass_over(packet);
  const Origin origin = reserved.index == index ? reserved.origin : claim_origin();
  Work work = is_dispatch ? dispatch_of(packet, queue, origin)
                          : Work{Barrier{.correlation = origin.correlation,
                                         .agent = queue.device.node,
                                         .queue = queue.id,
                                         .backend = Backend::kHsa},
                                 nullptr, queue.device.handle};
  packet.completion_signal = tracker().follow(queue.lane, work, origin, packet.completion_signal);
  if (!is_dispatch) return;
  announce(work, origin);
  then(work);
}

std::vector<Packet> with_counters(std::span<const Packet> given, Queue& queue, uint64_t index,
                                  const std::shared_ptr<agent::Counting>& counting) {
  std::vector<Packet> packets;
  const std::unique_lock turn = dispatch_counters().take_turn();
  for (Packet packet : given) {
    bool is_wrapped = false;
    follow(packet, queue, index, [&](const Work& work) {
      is_wrapped = !counting->is_sampling();
      is_wrapped ? dispatch_counters().wrap(work, packet, counting, packets)
                 : samplers().prepare(queue.device, queue.id, counting, packets);
    });
    if (!is_wrapped) packets.push_back(packet);
  }
  return packets;
}

// The runtime holds the queue's lock. ROCm 5 allows one call of `submit`.
void on_packets(const void* packets, uint64_t count, uint64_t index, void* data,
                hsa_amd_queue_intercept_packet_writer submit) {
  const std::span given(static_cast<const Packet*>(packets), count);
  Packet only{};
  // There are several only where a tool above has added its own.
  std::vector<Packet> several;
  agent::guarded([&] {
    if (const auto counting = agent::is_counting() ? agent::counting() : nullptr) [[unlikely]] {
      several = with_counters(given, *static_cast<Queue*>(data), index, counting);
      packets = several.data();
      count = several.size();
      return;
    }
    std::span<Packet> copies(&only, 1);
    if (count == 1) {
      only = given[0];
    } else {
      several.assign(given.begin(), given.end());
      copies = several;
    }
    packets = copies.data();
    for (Packet& packet : copies)
      follow(packet, *static_cast<Queue*>(data), index, [](const Work& /*work*/) {});
  });
  if (must_guard_rings) agent::guarded([&] { static_cast<Queue*>(data)->room.wait_for(count); });
  submit(packets, count);
  if (tracker().is_behind()) agent::guarded([] { tracker().collect(); });
  if (count > 1) agent::guarded([] { dispatch_counters().catch_up(); });
}

template <auto kEntry>
uint64_t reserve(const hsa_queue_t* handle, uint64_t count) {
  const uint64_t first = (runtime.*kEntry)(handle, count);
  Queue* queue = count != 0 && is_intercepting() ? queues().find(handle) : nullptr;
  if (queue == nullptr) return first;
  const bool is_wanted = is_own_work_wanted();
  const Origin origin = is_wanted ? claim_origin() : Origin{};
  for (uint64_t index = first; index < first + std::min<uint64_t>(count, handle->size); ++index)
    queue->reservations[index & (queue->reservations.size() - 1)] = {index, origin, is_wanted};
  return first;
}

// False where the queue is not one that can be intercepted.
bool try_intercept(hsa_agent_t agent, hsa_queue_t* handle) {
  bool is_done = false;
  agent::guarded([&] {
    Queue& queue = queues().add(handle, devices().by_handle(agent).value_or(Device{agent}));
    is_done = runtime.hsa_amd_queue_intercept_register(handle, on_packets, &queue) == HSA_STATUS_SUCCESS;
    if (is_done) {
      runtime.hsa_amd_profiling_set_profiler_enabled(handle, 1);
    } else {
      tracker().remove_lane(queues().remove(handle)->lane);
    }
  });
  return is_done;
}

bool has_tool_beneath() {
  return agent::library_path_of(reinterpret_cast<const void*>(runtime.hsa_queue_create)) !=
         agent::library_path_of(reinterpret_cast<const void*>(loader.hsa_ven_amd_loader_query_host_address));
}

using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

// Also what a tool above gputap calls.
hsa_status_t create_intercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                ErrorCallback callback, void* data, uint32_t scratch, uint32_t lds,
                                hsa_queue_t** queue) {
  const hsa_status_t status =
      runtime.hsa_amd_queue_intercept_create(agent, size, type, callback, data, scratch, lds, queue);
  if (status == HSA_STATUS_SUCCESS && decide_to_intercept()) try_intercept(agent, *queue);
  return status;
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, ErrorCallback callback,
                          void* data, uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  const auto create_plain = [&] {
    return runtime.hsa_queue_create(agent, size, type, callback, data, scratch, lds, queue);
  };
  if (!decide_to_intercept()) return create_plain();
  bool is_shared = false;
  agent::guarded([&] { is_shared = has_tool_beneath(); });
  if (is_shared) {
    // That tool must see the queue made, and has probably made it one that can be intercepted.
    const hsa_status_t status = create_plain();
    if (status != HSA_STATUS_SUCCESS) return status;
    if (try_intercept(agent, *queue)) {
      agent::guarded([] {
        agent::notice(
            "another tool intercepts the queues beneath gputap, so kernels' times are what it passes on");
      });
      return status;
    }
    runtime.hsa_queue_destroy(*queue);
  }
  if (create_intercepted(agent, size, type, callback, data, scratch, lds, queue) == HSA_STATUS_SUCCESS)
    return HSA_STATUS_SUCCESS;
  const hsa_status_t status = create_plain();
  if (status == HSA_STATUS_SUCCESS)
    agent::guarded([] {
      agent::notice("the runtime would not let gputap intercept a queue, so its kernels are missing");
    });
  return status;
}

hsa_status_t destroy_queue(hsa_queue_t* handle) {
  std::unique_ptr<Queue> queue;
  agent::guarded([&] { queue = queues().remove(handle); });
  if (queue == nullptr) return runtime.hsa_queue_destroy(handle);
  agent::guarded([&] { dispatch_counters().finish_queue(queue->id); });
  // The runtime shares one cooperative queue for each GPU, and would free it along with its wrapper. So that
  // one is left until the runtime shuts down.
  const hsa_status_t status =
      handle->type == HSA_QUEUE_TYPE_COOPERATIVE ? HSA_STATUS_SUCCESS : runtime.hsa_queue_destroy(handle);
  agent::guarded([&] { tracker().remove_lane(queue->lane); });
  return status;
}

}  // namespace

void forget_queues() { queues().clear(); }

void hook_queues(Functions& functions, bool is_rocm5) {
  must_guard_rings = is_rocm5;
  functions.hsa_queue_create = create_queue;
  functions.hsa_amd_queue_intercept_create = create_intercepted;
  functions.hsa_queue_destroy = destroy_queue;
  functions.hsa_queue_add_write_index_relaxed = reserve<&Functions::hsa_queue_add_write_index_relaxed>;
  functions.hsa_queue_add_write_index_scacquire = reserve<&Functions::hsa_queue_add_write_index_scacquire>;
  functions.hsa_queue_add_write_index_screlease = reserve<&Functions::hsa_queue_add_write_index_screlease>;
  functions.hsa_queue_add_write_index_scacq_screl =
      reserve<&Functions::hsa_queue_add_write_index_scacq_screl>;
  functions.hsa_amd_profiling_set_profiler_enabled = [](hsa_queue_t* queue, int enable) {
    return runtime.hsa_amd_profiling_set_profiler_enabled(queue, queues().contains(queue) ? 1 : enable);
  };
  functions.hsa_signal_destroy = [](hsa_signal_t signal) {
    if (is_intercepting()) agent::guarded([&] { tracker().release(signal, true); });
    return runtime.hsa_signal_destroy(signal);
  };
}

}  // namespace gputap::hsa
