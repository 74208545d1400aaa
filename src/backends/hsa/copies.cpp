// Asynchronous copies, which the runtime gives to a copy engine or to a kernel on a queue of its own.

#include "backends/hsa/devices.h"
#include "backends/hsa/mode.h"
#include "backends/hsa/tracker.h"

namespace gputap::hsa {
namespace {

Direction direction_between(const Device& from, const Device& to) {
  if (!from.is_gpu) return to.is_gpu ? Direction::kHostToDevice : Direction::kHostToHost;
  if (!to.is_gpu) return Direction::kDeviceToHost;
  return from.node == to.node ? Direction::kDeviceToDevice : Direction::kPeerToPeer;
}

// The agents that the caller names choose the engine, and need not own the memory.
std::optional<Device> owner_of(const void* address, hsa_agent_t named) {
  hsa_amd_pointer_info_t pointer{.size = sizeof pointer};
  const bool is_known = runtime.hsa_amd_pointer_info(const_cast<void*>(address), &pointer, nullptr, nullptr,
                                                     nullptr) == HSA_STATUS_SUCCESS;
  if (is_known && pointer.type == HSA_EXT_POINTER_TYPE_LOCKED) return Device{};
  return devices().by_handle(is_known && pointer.type == HSA_EXT_POINTER_TYPE_HSA ? pointer.agentOwner
                                                                                  : named);
}

std::optional<Copy> describe(const void* to, hsa_agent_t to_agent, const void* from, hsa_agent_t from_agent) {
  const std::optional<Device> named_source = devices().by_handle(from_agent);
  const std::optional<Device> engine =
      named_source && named_source->is_gpu ? named_source : devices().by_handle(to_agent);
  // Between two CPUs, a thread does it, and no device is busy.
  if (!named_source || !engine || !engine->is_gpu) return std::nullopt;
  const Device source = owner_of(from, from_agent).value_or(Device{});
  const Device destination = owner_of(to, to_agent).value_or(Device{});
  Copy copy{
      .agent = engine->node, .backend = Backend::kHsa, .direction = direction_between(source, destination)};
  if (copy.direction == Direction::kPeerToPeer) {
    copy.source_agent = source.node;
    copy.destination_agent = destination.node;
  }
  return copy;
}

template <class Describe, class Submit>
hsa_status_t follow_copy(uint64_t bytes, hsa_signal_t signal, Describe&& describe_copy, Submit&& submit) {
  // The runtime ignores an empty copy, and never lowers its signal.
  if (!is_intercepting() || bytes == 0 || signal.handle == 0) return submit(signal);
  std::optional<hsa_signal_t> given;
  agent::guarded([&] {
    std::optional<Copy> copy = is_own_work_wanted() ? describe_copy() : std::nullopt;
    if (!copy) return tracker().release(signal, false);
    const Origin origin = claim_origin();
    copy->correlation = origin.correlation;
    copy->bytes = bytes;
    Work work{*copy};
    given = tracker().follow(tracker().copy_lane(), work, origin, signal);
  });
  const hsa_status_t status = submit(given.value_or(signal));
  if (given && status != HSA_STATUS_SUCCESS) agent::guarded([&] { tracker().cancel_copy(*given, signal); });
  return status;
}

template <auto kEntry, class... Engine>
hsa_status_t copy_linear(void* to, hsa_agent_t to_agent, const void* from, hsa_agent_t from_agent,
                         size_t bytes, uint32_t count, const hsa_signal_t* after, hsa_signal_t signal,
                         Engine... engine) {
  return follow_copy(
      bytes, signal, [&] { return describe(to, to_agent, from, from_agent); },
      [&](hsa_signal_t given) {
        return (runtime.*kEntry)(to, to_agent, from, from_agent, bytes, count, after, given, engine...);
      });
}

hsa_status_t copy_rectangle(const hsa_pitched_ptr_t* to, const hsa_dim3_t* to_offset,
                            const hsa_pitched_ptr_t* from, const hsa_dim3_t* from_offset,
                            const hsa_dim3_t* range, hsa_agent_t agent, hsa_amd_copy_direction_t way,
                            uint32_t count, const hsa_signal_t* after, hsa_signal_t signal) {
  const bool is_whole = to != nullptr && from != nullptr && range != nullptr;
  return follow_copy(
      is_whole ? uint64_t{range->x} * range->y * range->z : 0, signal,
      [&] { return describe(to->base, agent, from->base, agent); },
      [&](hsa_signal_t given) {
        return runtime.hsa_amd_memory_async_copy_rect(to, to_offset, from, from_offset, range, agent, way,
                                                      count, after, given);
      });
}

}  // namespace

void hook_copies(Functions& functions) {
  functions.hsa_amd_memory_async_copy = copy_linear<&Functions::hsa_amd_memory_async_copy>;
  functions.hsa_amd_memory_async_copy_on_engine =
      copy_linear<&Functions::hsa_amd_memory_async_copy_on_engine, uint32_t, bool>;
  functions.hsa_amd_memory_async_copy_rect = copy_rectangle;
  functions.hsa_amd_profiling_async_copy_enable = [](bool enable) {
    return runtime.hsa_amd_profiling_async_copy_enable(enable || is_intercepting());
  };
}

}  // namespace gputap::hsa
