#include "compat/rocprofiler_v2/whole_gpu.h"

#include <cmath>
#include <string>
#include <vector>

#include "base/per_process.h"
#include "base/system.h"
#include "compat/rocprofiler_v2/failure.h"
#include "compat/rocprofiler_v2/ids.h"
#include "compat/rocprofiler_v2/runtime.h"
#include "schema/hsa_profiling.h"

namespace gputap::rocprofiler_v2 {
namespace {

constexpr uint64_t kReadPatience = 10 * kSecond;

const HsaProfiling& profiling() { return agent().hsa->profiling(); }

void check_outcome(const std::string& failure) {
  if (!failure.empty()) throw refusal(failure, ROCPROFILER_STATUS_ERROR);
}

template <class Value>
Value value_of(Outcome<Value>&& outcome) {
  check_outcome(outcome.failure);
  return std::move(outcome.value);
}

hsa_agent_t handle_of(const gputap_agent_t& gpu) {
  require(profiling().is_ready(), "counters need this library loaded before the HSA runtime starts",
          ROCPROFILER_STATUS_ERROR);
  return profiling().gpu_of_node(gpu.node);
}

}  // namespace

void iterate_counters(rocprofiler_counters_info_callback_t callback) {
  require(callback != nullptr, "the callback is null");
  for (const gputap_agent_t& gpu : gpus()) {
    for (const MetricInfo& metric : value_of(profiling().list_metrics(handle_of(gpu)))) {
      callback({metric.name.c_str(), metric.description.c_str(),
                metric.formula.empty() ? nullptr : metric.formula.c_str(), metric.instances,
                metric.block.c_str(), metric.registers},
               gpu.architecture, gpu.device);
    }
  }
}

struct DeviceSessions::DeviceSession {
  void require_started() const {
    require(is_started, "the session is not started", ROCPROFILER_STATUS_ERROR_SESSION_NOT_ACTIVE);
  }

  std::vector<std::string> names;
  // Guards the rest.
  std::mutex mutex;
  std::shared_ptr<Meter> meter;
  bool is_started = false;
};

DeviceSessions& device_sessions() { return per_process<DeviceSessions>(); }

rocprofiler_session_id_t DeviceSessions::create(std::span<const char*> names, int gpu_index) {
  require(!names.empty(), "no counter is named");
  const auto session = std::make_shared<DeviceSession>();
  for (const char* name : names) {
    require(name != nullptr, "a name is null");
    session->names.emplace_back(name);
  }
  for (const gputap_agent_t& gpu : gpus()) {
    if (static_cast<int>(gpu.device) == gpu_index)
      session->meter = value_of(profiling().open_counters(handle_of(gpu), session->names));
  }
  require(session->meter != nullptr, "there is no GPU with that index",
          ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND);
  const std::lock_guard lock(mutex_);
  return {sessions_.emplace(ids().new_session(), session).first->first};
}

std::shared_ptr<DeviceSessions::DeviceSession> DeviceSessions::find(rocprofiler_session_id_t id) {
  const std::lock_guard lock(mutex_);
  return entry_of(sessions_, id.handle, ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND);
}

void DeviceSessions::start(rocprofiler_session_id_t id) {
  const auto session = find(id);
  const std::lock_guard lock(session->mutex);
  require(!session->is_started, "the session is started already",
          ROCPROFILER_STATUS_ERROR_HAS_ACTIVE_SESSION);
  check_outcome(session->meter->start(nullptr));
  session->is_started = true;
}

void DeviceSessions::poll(rocprofiler_session_id_t id, rocprofiler_device_profile_metric_t* metrics) {
  const auto session = find(id);
  const std::span filled = list_of(metrics, session->names.size());
  const std::lock_guard lock(session->mutex);
  session->require_started();
  check_outcome(session->meter->read(nullptr));
  const std::vector<double> values = value_of(session->meter->result(kReadPatience)).values;
  for (size_t at = 0; at < filled.size(); ++at) {
    filled[at] = {.value{std::isnan(values.at(at)) ? 0 : values[at]}};
    session->names[at].copy(filled[at].metric_name, sizeof filled[at].metric_name - 1);
  }
}

void DeviceSessions::stop(rocprofiler_session_id_t id) {
  const auto session = find(id);
  const std::lock_guard lock(session->mutex);
  session->require_started();
  session->is_started = false;
  check_outcome(session->meter->stop(nullptr));
}

void DeviceSessions::destroy(rocprofiler_session_id_t id) {
  // The meter stops as it goes, which is after the lock.
  const auto session = find(id);
  const std::lock_guard lock(mutex_);
  sessions_.erase(id.handle);
}

}  // namespace gputap::rocprofiler_v2
