#include "compat/roctracer/tracer.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "compat/operations.h"
#include "compat/roctracer/records.h"
#include "gputap/compat/roctracer/roctracer_roctx.h"
#include "schema/agent_api.h"

namespace gputap::roctracer {
namespace {

const AgentApi& api = gputap_agent_api_v1;
std::atomic<Tracer*> current{nullptr};

void check(gputap_status_t status) {
  if (status != GPUTAP_SUCCESS) throw Failure{ROCTRACER_STATUS_ERROR, api.last_error()};
}

gputap_session_t make_session(gputap_filter_t filter) {
  gputap_session_t session = nullptr;
  filter.size = sizeof filter;
  check(api.session_create(&session));
  check(api.session_add_filter(session, &filter));
  return session;
}

}  // namespace

Tracer& tracer() {
  static std::mutex making;
  if (Tracer* made = current.load(); made != nullptr && made->is_of_this_process()) return *made;
  const std::lock_guard lock(making);
  if (current == nullptr || !current.load()->is_of_this_process()) current = new Tracer;
  return *current;
}

Tracer::Tracer() {
  domains_[ACTIVITY_DOMAIN_HIP_API].resize(compat::kMaxFunctions);
  domains_[ACTIVITY_DOMAIN_HSA_API].resize(compat::kMaxFunctions);
  domains_[ACTIVITY_DOMAIN_HIP_OPS].resize(HIP_OP_ID_NUMBER);
  domains_[ACTIVITY_DOMAIN_HSA_OPS].resize(HSA_OP_ID_NUMBER);
  domains_[ACTIVITY_DOMAIN_ROCTX].resize(ROCTX_API_ID_NUMBER);
  // No runtime is started: HIP's hooks serve whenever they are set.
  check(api.initialize(0));
  check(api.direct_buffer_create(on_work, nullptr, &work_buffer_));
  hip_calls_ = make_session({.kinds = GPUTAP_KIND_CALL,
                             .call_callback = on_call,
                             .user = this,
                             .functions = "",
                             .apis = GPUTAP_API_HIP});
  hsa_calls_ = make_session({.kinds = GPUTAP_KIND_CALL,
                             .call_callback = on_call,
                             .user = this,
                             .functions = "",
                             .apis = GPUTAP_API_HSA});
  work_ =
      make_session({.kinds = GPUTAP_KIND_DISPATCH | GPUTAP_KIND_COPY | GPUTAP_KIND_FILL | GPUTAP_KIND_BARRIER,
                    .buffer = work_buffer_});
}

std::span<Tracer::Subscription> Tracer::subscriptions(uint32_t domain, uint32_t operation) {
  if (domain == ACTIVITY_DOMAIN_HSA_EVT)
    throw Failure{ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED, "gputap has no HSA_EVT domain"};
  if (domain >= domains_.size() || domain == ACTIVITY_DOMAIN_KFD_API)
    throw Failure{ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "there is no such domain"};
  if (operation == kAllOperations) return domains_[domain];
  if (operation >= domains_[domain].size())
    throw Failure{ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the domain has no such operation"};
  return std::span(domains_[domain]).subspan(operation, 1);
}

Tracer::Subscription Tracer::subscription(uint32_t domain, uint32_t operation) {
  const std::lock_guard lock(mutex_);
  return operation < domains_[domain].size() ? domains_[domain][operation] : Subscription{};
}

std::shared_ptr<Pool> Tracer::find_pool(roctracer_pool_t* handle) const {
  if (handle == nullptr && default_pool_ == nullptr) return nullptr;
  for (const std::shared_ptr<Pool>& pool : pools_) {
    if (pool.get() == (handle != nullptr ? handle : default_pool_)) return pool;
  }
  throw Failure{ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the pool is not open"};
}

void Tracer::update_sessions() {
  const auto is_used = [this](activity_domain_t domain, bool has_callbacks) {
    return !is_stopped_ &&
           std::any_of(domains_[domain].begin(), domains_[domain].end(), [&](const Subscription& each) {
             return each.pool != nullptr || (has_callbacks && each.callback.function != nullptr);
           });
  };
  const auto update = [](gputap_session_t session, bool runs) {
    check(runs ? api.session_start(session) : api.session_stop(session));
  };
  update(hip_calls_, is_used(ACTIVITY_DOMAIN_HIP_API, true));
  update(hsa_calls_, is_used(ACTIVITY_DOMAIN_HSA_API, true));
  update(work_, is_used(ACTIVITY_DOMAIN_HIP_OPS, false) || is_used(ACTIVITY_DOMAIN_HSA_OPS, false));
}

void Tracer::set_callback(uint32_t domain, uint32_t operation, Callback callback) {
  if (domain == ACTIVITY_DOMAIN_ROCTX && callback.function != nullptr) compat::listen_to_markers(on_marker);
  const std::lock_guard lock(mutex_);
  for (Subscription& each : subscriptions(domain, operation)) each.callback = callback;
  update_sessions();
}

void Tracer::enable_activity(uint32_t domain, uint32_t operation, roctracer_pool_t* handle) {
  const std::lock_guard lock(mutex_);
  const std::span<Subscription> chosen = subscriptions(domain, operation);
  const std::shared_ptr<Pool> pool = find_pool(handle);
  if (pool == nullptr)
    throw Failure{ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED, "there is no default pool"};
  for (Subscription& each : chosen) each.pool = pool;
  update_sessions();
}

void Tracer::disable_activity(uint32_t domain, uint32_t operation) {
  // Work that has finished was done while it was enabled.
  api.buffer_flush(work_buffer_);
  const std::lock_guard lock(mutex_);
  for (Subscription& each : subscriptions(domain, operation)) each.pool = nullptr;
  update_sessions();
}

void Tracer::set_stopped(bool stopped) {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_stopped_, stopped) == stopped) return;
  update_sessions();
  const auto callback = stopped ? switch_callbacks_.stop_cb : switch_callbacks_.start_cb;
  lock.unlock();
  if (callback != nullptr) callback();
}

void Tracer::set_switch_callbacks(roctracer_ext_properties_t callbacks) {
  const std::lock_guard lock(mutex_);
  switch_callbacks_ = callbacks;
}

roctracer_pool_t* Tracer::open_pool(const roctracer_properties_t& properties, bool is_default) {
  const auto pool = std::make_shared<Pool>(properties);
  const std::lock_guard lock(mutex_);
  if (is_default && default_pool_ != nullptr)
    throw Failure{ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED, "a default pool is open already"};
  pools_.push_back(pool);
  if (is_default) default_pool_ = pool.get();
  return pool.get();
}

void Tracer::flush(roctracer_pool_t* handle) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Pool> pool = find_pool(handle);
  lock.unlock();
  if (pool == nullptr) return;
  if (!pool->can_wait())
    throw Failure{ROCTRACER_STATUS_ERROR, "a pool cannot be flushed or closed in its own callback"};
  api.buffer_flush(work_buffer_);
  pool->flush();
}

void Tracer::close_pool(roctracer_pool_t* handle) {
  flush(handle);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Pool> pool = find_pool(handle);
  if (pool == nullptr) return;
  for (std::vector<Subscription>& domain : domains_) {
    for (Subscription& each : domain) each.pool = each.pool == pool ? nullptr : each.pool;
  }
  if (default_pool_ == pool.get()) default_pool_ = nullptr;
  std::erase(pools_, pool);
  update_sessions();
  lock.unlock();
  // So that it is destroyed here, and its callback runs no more once this returns.
  while (pool.use_count() > 1) sleep_ns(20 * kMicrosecond);
}

roctracer_pool_t* Tracer::exchange_default_pool(roctracer_pool_t* handle) {
  const std::lock_guard lock(mutex_);
  return handle != nullptr ? std::exchange(default_pool_, find_pool(handle).get()) : default_pool_;
}

void Tracer::on_call(uint32_t phase, const gputap_call_t* call, void* user) {
  auto& self = *static_cast<Tracer*>(user);
  // A client's callback may close the pool, so none is held meanwhile.
  const Callback callback = self.subscription(domain_of(*call), call->function).callback;
  if (callback.function != nullptr)
    callback.function(domain_of(*call), call->function, call->arguments, callback.argument);
  if (phase != GPUTAP_PHASE_EXIT) return;
  if (const std::shared_ptr<Pool> pool = self.subscription(domain_of(*call), call->function).pool) {
    const std::array records{external_id_record(*call), call_record(*call, static_cast<uint32_t>(self.pid_))};
    pool->write(std::span(records).last(call->header.external_id != GPUTAP_ABSENT64 ? 2 : 1));
  }
}

void Tracer::on_work(const gputap_record_t* work, const gputap_record_t* /*end*/, void* /*user*/) {
  if (work->backend != GPUTAP_BACKEND_HSA) return;
  activity_record_t record = work_record(*work);
  if (const auto pool = current.load()->subscription(ACTIVITY_DOMAIN_HIP_OPS, record.op).pool)
    pool->write({&record, 1});
  if (work->kind != GPUTAP_KIND_COPY) return;
  record.domain = ACTIVITY_DOMAIN_HSA_OPS;
  record.kind = 0;
  if (const auto pool = current.load()->subscription(ACTIVITY_DOMAIN_HSA_OPS, HSA_OP_ID_COPY).pool)
    pool->write({&record, 1});
}

int Tracer::on_marker(uint32_t /*domain*/, uint32_t operation, void* data) {
  const Callback callback = current.load()->subscription(ACTIVITY_DOMAIN_ROCTX, operation).callback;
  if (callback.function != nullptr && data != nullptr)
    callback.function(ACTIVITY_DOMAIN_ROCTX, operation, data, callback.argument);
  return callback.function != nullptr ? 0 : -1;
}

}  // namespace gputap::roctracer
