// What the client has enabled, and the sessions of gputap's C API that serve it. Any thread.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "compat/roctracer/pool.h"
#include "gputap/gputap.h"

namespace gputap::roctracer {

// Every operation of a domain.
inline constexpr uint32_t kAllOperations = UINT32_MAX;

struct Callback {
  activity_rtapi_callback_t function = nullptr;
  void* argument = nullptr;
};

class Tracer {
 public:
  Tracer();

  // An empty callback disables.
  void set_callback(uint32_t domain, uint32_t operation, Callback callback);
  // A null handle means the default pool, here and below.
  void enable_activity(uint32_t domain, uint32_t operation, roctracer_pool_t* handle);
  void disable_activity(uint32_t domain, uint32_t operation);
  void set_stopped(bool stopped);
  void set_switch_callbacks(roctracer_ext_properties_t callbacks);

  roctracer_pool_t* open_pool(const roctracer_properties_t& properties, bool is_default);
  void close_pool(roctracer_pool_t* handle);
  void flush(roctracer_pool_t* handle);
  roctracer_pool_t* exchange_default_pool(roctracer_pool_t* handle);

  bool is_of_this_process() const { return pid_ == getpid(); }

 private:
  struct Subscription {
    Callback callback;
    std::shared_ptr<Pool> pool;
  };

  Subscription subscription(uint32_t domain, uint32_t operation);
  // These need `mutex_`.
  std::span<Subscription> subscriptions(uint32_t domain, uint32_t operation);
  std::shared_ptr<Pool> find_pool(roctracer_pool_t* handle) const;
  void update_sessions();

  static void on_call(uint32_t phase, const gputap_call_t* call, void* user);
  static void on_work(const gputap_record_t* work, const gputap_record_t* end, void* user);
  static int on_marker(uint32_t domain, uint32_t operation, void* data);

  pid_t pid_ = getpid();
  gputap_buffer_t work_buffer_ = nullptr;
  gputap_session_t hip_calls_ = nullptr;
  gputap_session_t hsa_calls_ = nullptr;
  gputap_session_t work_ = nullptr;

  // Guards the rest. Never held while the client's code runs.
  std::mutex mutex_;
  std::array<std::vector<Subscription>, ACTIVITY_DOMAIN_NUMBER> domains_;
  std::vector<std::shared_ptr<Pool>> pools_;
  roctracer_pool_t* default_pool_ = nullptr;
  bool is_stopped_ = false;
  roctracer_ext_properties_t switch_callbacks_{};
};

// This process's. It is never destroyed, because clients call from their static destructors.
Tracer& tracer();

}  // namespace gputap::roctracer
