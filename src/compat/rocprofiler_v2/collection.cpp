#include "compat/rocprofiler_v2/collection.h"

#include <algorithm>
#include <mutex>

#include "base/per_process.h"
#include "compat/operations.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/runtime.h"

namespace gputap::rocprofiler_v2 {
namespace {

// As long as AMD's library waits.
constexpr uint64_t kKernelPatience = 2 * kSecond;

struct MarkerListeners {
  std::mutex mutex;
  std::vector<std::shared_ptr<Route>> routes;
};

int on_marker(uint32_t /*domain*/, uint32_t operation, void* data) {
  if (data == nullptr || is_in_callback()) return 0;
  with_status("rocprofiler", [&] {
    auto& listeners = per_process<MarkerListeners>();
    std::unique_lock lock(listeners.mutex);
    const std::vector routes = listeners.routes;
    lock.unlock();
    for (const auto& route : routes) route->on_marker(operation, *static_cast<const roctx_api_data_t*>(data));
  });
  return 0;
}

}  // namespace

Collection::Collection(rocprofiler_session_id_t session, const Filters& filters, const Buffers& buffers) {
  attach_to_agent();
  check(agent().session_create(&session_));
  try {
    const Route* counting = nullptr;
    // The agent serves them in this order, and the others must know what the counters' route gave.
    for (const bool has_counters : {true, false}) {
      for (const auto& [id, filter] : filters) {
        if ((filter.kind == ROCPROFILER_COUNTERS_COLLECTION) != has_counters) continue;
        const auto buffer = buffers.find(filter.buffer.value);
        const bool shares = counting != nullptr && counting->filter().buffer.value == filter.buffer.value;
        add(id, std::make_shared<Route>(session, filter, buffer != buffers.end() ? buffer->second : nullptr,
                                        shares ? counting : nullptr));
        if (has_counters) counting = routes_[id].get();
      }
    }
  } catch (...) {
    release();
    throw;
  }
}

void Collection::add(uint64_t id, std::shared_ptr<Route> route) {
  Route& added = *(routes_[id] = std::move(route));
  check(agent().direct_buffer_create(Route::on_record, &added, &inlets_.emplace_back()));
  added.filter().add_to(session_, inlets_.back(), Route::on_call, &added);
  has_dispatches_ = has_dispatches_ || added.filter().is_of_dispatches();
  needs_agent_ = needs_agent_ || added.filter().domains != 1U << ACTIVITY_DOMAIN_ROCTX;
}

void Collection::release() {
  if (agent().session_destroy(session_) != GPUTAP_SUCCESS) {
    // Inside a callback of another library of gputap's. The agent goes on pointing at the routes.
    for (const auto& [id, route] : routes_) route->close();
    new auto(std::move(routes_));
    return;
  }
  for (gputap_buffer_t inlet : inlets_) agent().buffer_destroy(inlet);
  // Another thread may still be giving a marker.
  for (const auto& [id, route] : routes_) {
    while (route.use_count() > 1) sleep_ns(20 * kMicrosecond);
  }
}

void Collection::start() {
  if (needs_agent_) check(agent().session_start(session_));
  for (const auto& [id, route] : routes_) {
    if (!route->filter().has(ACTIVITY_DOMAIN_ROCTX)) continue;
    compat::listen_to_markers(on_marker);
    auto& listeners = per_process<MarkerListeners>();
    const std::lock_guard lock(listeners.mutex);
    listeners.routes.push_back(route);
  }
}

void Collection::stop() {
  check(agent().session_stop(session_));
  auto& listeners = per_process<MarkerListeners>();
  const std::lock_guard lock(listeners.mutex);
  for (const auto& [id, route] : routes_) std::erase(listeners.routes, route);
}

void Collection::drop_filter(uint64_t id) {
  if (const auto found = routes_.find(id); found != routes_.end()) found->second->close();
}

void Collection::fetch(bool waits) {
  if (waits && has_dispatches_) agent().hsa->wait_for_dispatches(kKernelPatience);
  // One flush fetches for all. The agent refuses it inside a call's callback.
  agent().buffer_flush(inlets_.front());
  print_new_notices();
  uint64_t lost = 0;
  for (gputap_buffer_t inlet : inlets_) {
    uint64_t dropped = 0;
    agent().buffer_dropped(inlet, &dropped);
    lost = std::max(lost, dropped);
  }
  if (lost > reported_losses_.exchange(lost))
    complain(
        "rocprofiler",
        ("the session has lost the times or results of " + std::to_string(lost) + " pieces of work").c_str());
}

}  // namespace gputap::rocprofiler_v2
