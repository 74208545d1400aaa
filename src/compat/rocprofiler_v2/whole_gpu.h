// The counters that each GPU has, and sessions that read them for a whole GPU. Any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "gputap/compat/rocprofiler/v2/rocprofiler.h"

namespace gputap::rocprofiler_v2 {

void iterate_counters(rocprofiler_counters_info_callback_t callback);

class DeviceSessions {
 public:
  rocprofiler_session_id_t create(std::span<const char*> names, int gpu_index);
  void start(rocprofiler_session_id_t id);
  void poll(rocprofiler_session_id_t id, rocprofiler_device_profile_metric_t* metrics);
  void stop(rocprofiler_session_id_t id);
  void destroy(rocprofiler_session_id_t id);

 private:
  struct DeviceSession;

  std::shared_ptr<DeviceSession> find(rocprofiler_session_id_t id);

  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<DeviceSession>> sessions_;
};

DeviceSessions& device_sessions();

}  // namespace gputap::rocprofiler_v2
