#include "compat/rocprofiler_v2/sessions.h"

#include <cstdlib>

#include "base/per_process.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/ids.h"

namespace gputap::rocprofiler_v2 {

Sessions& sessions() { return per_process<Sessions>(); }

void Sessions::initialize() {
  require(!is_initialized_.exchange(true), "it has been called already",
          ROCPROFILER_STATUS_ERROR_ALREADY_INITIALIZED);
}

// A callback's loop over its records would never end otherwise, so it may go on after finalize().
void Sessions::require_initialized() const {
  require(is_initialized_ || has_plugin_ || is_in_callback(),
          "call rocprofiler_initialize first, in this process", ROCPROFILER_STATUS_ERROR_NOT_INITIALIZED);
}

void Sessions::finalize() {
  refuse_in_buffer_callback();
  require(is_initialized_, "rocprofiler_initialize has not been called",
          ROCPROFILER_STATUS_ERROR_NOT_INITIALIZED);
  if (const uint64_t active = active_; active != 0)
    with_status("rocprofiler_finalize", [&] { terminate({active}); });
  flush_all();
  is_initialized_ = false;
}

std::shared_ptr<Session> Sessions::create() {
  const auto session = std::make_shared<Session>(rocprofiler_session_id_t{ids().new_session()});
  const std::lock_guard lock(mutex_);
  return sessions_[session->id().handle] = session;
}

std::shared_ptr<Session> Sessions::find(rocprofiler_session_id_t id) {
  require_initialized();
  const std::lock_guard lock(mutex_);
  return entry_of(sessions_, id.handle, ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND);
}

void Sessions::start(rocprofiler_session_id_t id) {
  const std::shared_ptr<Session> session = find(id);
  refuse_in_buffer_callback();
  session->check_complete();
  uint64_t none = 0;
  require(active_.compare_exchange_strong(none, id.handle), "a session is active; terminate it first",
          ROCPROFILER_STATUS_ERROR_HAS_ACTIVE_SESSION);
  try {
    session->start();
  } catch (...) {
    deactivate(*session);
    throw;
  }
  if (agent().hsa->is_running() && !has_exit_handler_.exchange(true)) flush_at_exit();
}

void Sessions::deactivate(const Session& session) {
  uint64_t id = session.id().handle;
  active_.compare_exchange_strong(id, 0);
}

bool Sessions::stop(Session& session) {
  if (!session.stop()) return false;
  deactivate(session);
  session.flush_all(true);
  return true;
}

void Sessions::terminate(rocprofiler_session_id_t id) {
  const std::shared_ptr<Session> session = find(id);
  refuse_in_buffer_callback();
  require(stop(*session), "the session is not active", ROCPROFILER_STATUS_ERROR_SESSION_NOT_ACTIVE);
}

void Sessions::destroy(rocprofiler_session_id_t id) {
  const std::shared_ptr<Session> session = find(id);
  refuse_in_callback();
  stop(*session);
  session->close();
  deactivate(*session);
  // Only now, since its last callbacks ask about it.
  const std::lock_guard lock(mutex_);
  sessions_.erase(id.handle);
}

void Sessions::flush_all() {
  std::unique_lock lock(mutex_);
  const std::map all = sessions_;
  lock.unlock();
  for (const auto& [id, session] : all) session->flush_all(id == active_);
}

void Sessions::flush_at_exit() {
  (void)std::atexit([] {
    if (sessions().is_initialized_ && !is_in_callback())
      with_status("rocprofiler", [] { sessions().flush_all(); });
  });
}

}  // namespace gputap::rocprofiler_v2
