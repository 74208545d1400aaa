// The sessions that exist, of which a client can have one active. Any thread.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "compat/rocprofiler_v2/session.h"

namespace gputap::rocprofiler_v2 {

class Sessions {
 public:
  void initialize();
  void finalize();
  // A plugin may call what needs initialize(), without taking that from the program.
  void admit_plugin() { has_plugin_ = true; }
  void require_initialized() const;

  std::shared_ptr<Session> create();
  std::shared_ptr<Session> find(rocprofiler_session_id_t id);
  void start(rocprofiler_session_id_t id);
  void terminate(rocprofiler_session_id_t id);
  void destroy(rocprofiler_session_id_t id);

  // The handler runs before the destructors of the static objects that exist by now.
  static void flush_at_exit();

 private:
  void flush_all();
  // False where it was not started.
  bool stop(Session& session);
  void deactivate(const Session& session);

  std::atomic<bool> is_initialized_{false};
  std::atomic<bool> has_plugin_{false};
  std::atomic<bool> has_exit_handler_{false};
  std::atomic<uint64_t> active_{0};
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Session>> sessions_;
};

Sessions& sessions();

}  // namespace gputap::rocprofiler_v2
