#include "compat/rocprofiler_v1/queue_callbacks.h"

#include <hsa/hsa_ven_amd_loader.h>

#include <utility>

#include "base/system.h"
#include "compat/rocprofiler_v1/hsa_callbacks.h"
#include "compat/rocprofiler_v1/pool.h"

namespace gputap::rocprofiler_v1 {
namespace {

// While a dispatch callback runs.
struct Fetches {
  bool may_wait = true;
  std::vector<std::pair<std::shared_ptr<Pool>, rocprofiler_t*>> entries;
};

thread_local Fetches* fetches = nullptr;
thread_local bool is_creating_profiled = false;

// The handle is the descriptor's address on the GPU, where the CPU may not be able to read.
const amd_kernel_code_t* code_of(uint64_t kernel_object) {
  static const auto query = [] {
    hsa_ven_amd_loader_1_00_pfn_t loader{};
    GPUTAP_HSA(hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader);
    return loader.hsa_ven_amd_loader_query_host_address;
  }();
  const auto* on_gpu = reinterpret_cast<const void*>(kernel_object);  // NOLINT(performance-no-int-to-ptr)
  const void* on_host = nullptr;
  return static_cast<const amd_kernel_code_t*>(query(on_gpu, &on_host) == HSA_STATUS_SUCCESS ? on_host
                                                                                             : on_gpu);
}

}  // namespace

void QueueCallbacks::publish_demand() const {
  profiling().want_packets((library().sees_all_queues || !profiled_.empty()) &&
                           (is_submit_wanted_ || (is_started_ && callbacks_.dispatch != nullptr)));
}

void QueueCallbacks::set(rocprofiler_queue_callbacks_t callbacks, void* data) {
  const auto lock = lock_library();
  require(!is_set_, "queue callbacks have been set already; remove them first");
  callbacks_ = callbacks;
  data_ = data;
  is_set_ = is_started_ = true;
  publish_demand();
}

// Tools end with this, and expect to have had every finished kernel.
void QueueCallbacks::remove() {
  auto lock = lock_library();
  callbacks_ = {};
  is_set_ = false;
  publish_demand();
  lock.unlock();
  profiling().flush();
}

void QueueCallbacks::set_started(bool started) {
  const auto lock = lock_library();
  is_started_ = started;
  publish_demand();
}

void QueueCallbacks::set_submit_wanted(bool wanted) {
  const auto lock = lock_library();
  is_submit_wanted_ = wanted;
  publish_demand();
}

hsa_status_t QueueCallbacks::create_profiled(const std::function<hsa_status_t()>& create) {
  is_creating_profiled = true;
  const hsa_status_t status = create();
  is_creating_profiled = false;
  return status;
}

rocprofiler_pool_entry_t QueueCallbacks::fetch(rocprofiler_pool_t* handle) {
  const std::shared_ptr<Pool> pool = object_of<Pool>(handle);
  const rocprofiler_pool_entry_t entry = pool->fetch(fetches == nullptr || fetches->may_wait);
  if (fetches != nullptr) fetches->entries.emplace_back(pool, entry.context);
  return entry;
}

Watch QueueCallbacks::offer(const PacketInfo& packet) {
  auto lock = lock_library();
  if (!sees(packet.queue)) return {};
  const rocprofiler_callback_t callback =
      is_started_ && packet.can_be_watched ? callbacks_.dispatch : nullptr;
  void* const argument = data_;
  const bool is_timed = library().settings.timestamp_on != 0 || library().settings.k_concurrent != 0 ||
                        profiled_.contains(packet.queue);
  lock.unlock();
  report_submission(packet);
  if (callback == nullptr) return {};

  const auto launch = std::make_shared<Launch>(Launch{{.dispatch = clock_ns()}, *packet.packet});
  const rocprofiler_callback_data_t data{.agent = packet.agent,
                                         .agent_index = packet.node,
                                         .queue = packet.queue,
                                         .queue_index = packet.index,
                                         .queue_id = packet.queue_id - 1,
                                         .completion_signal = launch->packet.completion_signal,
                                         .packet = &launch->packet,
                                         .kernel_name = kernel_name_of(packet.symbol),
                                         .kernel_object = launch->packet.kernel_object,
                                         .kernel_code = code_of(launch->packet.kernel_object),
                                         .thread_id = packet.thread,
                                         .record = is_timed ? &launch->record : nullptr};
  Fetches here{packet.may_wait_for_earlier};
  Fetches* const outer = std::exchange(fetches, &here);
  Watch watch;
  const hsa_status_t status = with_status([&] {
    rocprofiler_group_t group{};
    if (callback(&data, argument, &group) == HSA_STATUS_SUCCESS && group.context != nullptr)
      watch = object_of<Context>(group.context)->watch(launch);
  });
  fetches = outer;
  if (status != HSA_STATUS_SUCCESS) {
    static std::once_flag told;
    std::call_once(told, print_last_message);
  }
  if (!watch.on_end) {
    for (const auto& [pool, context] : here.entries) pool->finish(context, false);
  }
  return watch;
}

Watch QueueCallbacks::on_packet(const PacketInfo& packet) noexcept {
  Watch watch;
  with_status([&] { watch = offer(packet); });
  return watch;
}

void QueueCallbacks::on_queue_created(hsa_queue_t* queue) noexcept {
  with_status([&] {
    auto lock = lock_library();
    if (std::exchange(is_creating_profiled, false)) {
      profiled_.insert(queue);
    } else {
      // One that went with an earlier runtime may have had this address.
      profiled_.erase(queue);
    }
    publish_demand();
    const auto callback = sees(queue) ? callbacks_.create : nullptr;
    void* const argument = data_;
    lock.unlock();
    if (callback != nullptr) callback(queue, argument);
  });
}

void QueueCallbacks::on_queue_ending(hsa_queue_t* queue) noexcept {
  with_status([&] {
    auto lock = lock_library();
    const auto callback = sees(queue) ? callbacks_.destroy : nullptr;
    void* const argument = data_;
    profiled_.erase(queue);
    lock.unlock();
    if (callback != nullptr) callback(queue, argument);
  });
}

}  // namespace gputap::rocprofiler_v1
