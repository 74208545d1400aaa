#include "inject/api/runtimes.h"

#include <atomic>

#include "inject/api/public_records.h"
#include "inject/core/collector.h"
#include "inject/core/host.h"

namespace gputap::api {
namespace {

const HsaHooks& hsa_tool() { return *inject::collector_of(Backend::kHsa)->tool; }

std::atomic<bool> has_hsa_client{false};

}  // namespace

void start_runtimes(uint32_t backends) {
  for (const bool runs_on_others : {false, true}) {
    for (const inject::Collector* collector : inject::collectors()) {
      if (collector->runs_on_others == runs_on_others && (backends & public_backend(collector->backend)) != 0)
        collector->start();
    }
  }
  // A back end may describe its devices in its first round.
  inject::collect_now();
}

void release_runtimes() {
  for (const inject::Collector* collector : inject::collectors()) collector->release();
}

void have_runtimes_follow_demand() {
  for (const inject::Collector* collector : inject::collectors()) collector->set_demand();
}

void settle_counters() {
  for (const inject::Collector* collector : inject::collectors()) collector->settle_counters();
}

bool can_count_on(Backend backend) { return inject::collector_of(backend)->can_count(); }

void* cupti_library() {
  const inject::Collector* cuda = inject::collector_of(Backend::kCuda);
  return cuda != nullptr ? cuda->counter_library() : nullptr;
}

const HsaHooks kHsaHooks{
    .load =
        [](void* table) {
          // Devices are described only where records have somewhere to go.
          if (has_hsa_client) inject::guarded(attach_hub);
          return hsa_tool().load(table);
        },
    .unload = [] { hsa_tool().unload(); },
    .is_running = [] { return hsa_tool().is_running(); },
    .function_name = [](uint32_t api, uint32_t function) { return hsa_tool().function_name(api, function); },
    .add_client =
        [](const HsaClient* client) {
          has_hsa_client = true;
          hsa_tool().add_client(client);
        },
    .wait_for_dispatches = [](uint64_t patience_ns) { hsa_tool().wait_for_dispatches(patience_ns); },
    .profiling = []() -> const HsaProfiling& { return hsa_tool().profiling(); }};

}  // namespace gputap::api
