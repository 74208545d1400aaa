// Asynchronous copies, which the runtime gives to a copy engine or to a kernel on a queue of its own.

#include <numeric>
#include <span>

#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "inject/backends/hsa/tracker.h"

namespace gputap::hsa {
namespace {

std::optional<Piece> describe(const void* to, hsa_agent_t to_agent, const void* from,
                              hsa_agent_t from_agent) {
  const std::optional<Device> source = devices().by_handle(from_agent);
  const std::optional<Device> destination = devices().by_handle(to_agent);
  const std::optional<Device> engine = source && source->is_gpu ? source : destination;
  // Between two CPUs, a thread does it, and no device is busy.
  if (!source || !engine || !engine->is_gpu) return std::nullopt;
  Piece piece{{.agent = engine->node, .backend = Backend::kHsa}, to, from};
  // The agents that the caller names choose the engine, and need not own the memory.
  set_route(piece, devices().owner_of(from).value_or(*source),
            devices().owner_of(to).value_or(destination.value_or(Device{})));
  return piece;
}

// Gives the signal to submit with, if the copy is followed.
template <class Describe>
std::optional<hsa_signal_t> begin_copy(uint64_t bytes, hsa_signal_t signal, Describe&& describe_copy) {
  std::optional<hsa_signal_t> given;
  // The runtime ignores an empty copy, and never lowers its signal.
  if (!is_intercepting() || bytes == 0 || signal.handle == 0) return given;
  inject::guarded([&] {
    std::optional<Piece> piece =
        is_own_work_wanted() && !is_called_by_opencl() ? describe_copy() : std::nullopt;
    if (!piece) return tracker().release(signal, false);
    const Origin origin = claim_origin();
    piece->correlation = origin.correlation;
    piece->bytes = bytes;
    Work work{.record = *piece, .transfer = hold_current_transfer()};
    given = tracker().follow(tracker().copy_lane(), work, origin, signal);
  });
  return given;
}

void cancel_copy(std::optional<hsa_signal_t> given, hsa_signal_t signal) {
  if (given) inject::guarded([&] { tracker().cancel_copy(*given, signal); });
}

template <class Describe, class Submit>
hsa_status_t follow_copy(uint64_t bytes, hsa_signal_t signal, Describe&& describe_copy, Submit&& submit) {
  const std::optional<hsa_signal_t> given = begin_copy(bytes, signal, describe_copy);
  const hsa_status_t status = submit(given.value_or(signal));
  if (status != HSA_STATUS_SUCCESS) cancel_copy(given, signal);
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

// 0 for one that the runtime is about to refuse.
uint64_t bytes_of(const CopyOperation& operation) {
  const bool is_swap = operation.type == CopyOperation::kSwap;
  if (operation.entries == 0) return operation.bytes + (is_swap ? operation.swapped_bytes : 0);
  if (operation.to == nullptr || operation.from == nullptr || operation.to_agents == nullptr) return 0;
  if (operation.type == CopyOperation::kBroadcast) return operation.bytes * operation.entries;
  if (operation.sizes == nullptr) return 0;
  return std::accumulate(operation.sizes, operation.sizes + operation.entries, uint64_t{0}) *
         (is_swap ? 2 : 1);
}

// One signal times all its entries, so it is one copy, which takes the way of the first.
std::optional<Piece> describe_operation(const CopyOperation& operation) {
  const auto first = [&](const void* field, bool is_list) -> const void* {
    if (operation.type > CopyOperation::kSwap) return nullptr;
    return is_list ? *static_cast<const void* const*>(field) : field;
  };
  const bool has_lists = operation.entries != 0;
  return describe(first(operation.to, has_lists), has_lists ? *operation.to_agents : operation.to_agent,
                  first(operation.from, has_lists && operation.type != CopyOperation::kBroadcast),
                  operation.from_agent);
}

std::optional<hsa_signal_t> begin_operation(const CopyOperation& operation) {
  if (operation.type <= CopyOperation::kLastIndirect)
    return begin_copy(bytes_of(operation), operation.completion_signal,
                      [&] { return describe_operation(operation); });
  inject::guarded([&] {
    tracker().release(operation.completion_signal, false);
    inject::report_gap("a batch has copies of a kind that gputap does not know, so they are missing");
  });
  return std::nullopt;
}

hsa_status_t copy_batch(const CopyOperation* operations, uint32_t count, uint32_t after_count,
                        const hsa_signal_t* after) {
  const auto submit = [&](const CopyOperation* some, uint32_t how_many) {
    return runtime.hsa_amd_memory_async_batch_copy(some, how_many, after_count, after);
  };
  if (!is_intercepting() || operations == nullptr || count == 0) return submit(operations, count);
  if (operations->version != CopyOperation::kVersion) {
    const hsa_status_t status = submit(operations, count);
    if (status == HSA_STATUS_SUCCESS)
      inject::guarded([] {
        inject::report_gap("a batch of copies has a form that gputap does not know, so they are missing");
      });
    return status;
  }
  // Each needs a signal of its own to be timed, and those of one batch must share theirs.
  for (CopyOperation operation : std::span(operations, count)) {
    const hsa_signal_t signal = operation.completion_signal;
    const std::optional<hsa_signal_t> given = begin_operation(operation);
    operation.completion_signal = given.value_or(signal);
    if (const hsa_status_t status = submit(&operation, 1); status != HSA_STATUS_SUCCESS) {
      cancel_copy(given, signal);
      return status;
    }
  }
  return HSA_STATUS_SUCCESS;
}

}  // namespace

void hook_copies(Functions& functions) {
  functions.hsa_amd_memory_async_copy = copy_linear<&Functions::hsa_amd_memory_async_copy>;
  functions.hsa_amd_memory_async_copy_on_engine =
      copy_linear<&Functions::hsa_amd_memory_async_copy_on_engine, uint32_t, bool>;
  functions.hsa_amd_memory_async_copy_rect = copy_rectangle;
  functions.hsa_amd_memory_async_batch_copy = copy_batch;
  functions.hsa_amd_profiling_async_copy_enable = [](bool enable) {
    return runtime.hsa_amd_profiling_async_copy_enable(enable || is_intercepting());
  };
}

}  // namespace gputap::hsa
