// A session's filters as they were at its start, and the session of gputap's C API that serves them.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "compat/rocprofiler_v2/route.h"

namespace gputap::rocprofiler_v2 {

using Filters = std::map<uint64_t, Filter>;
using Buffers = std::map<uint64_t, std::shared_ptr<Buffer>>;

// One thread at a time may start or stop it. Only one that is in no callback may destroy it.
class Collection {
 public:
  // Throws where the agent refuses a filter.
  Collection(rocprofiler_session_id_t session, const Filters& filters, const Buffers& buffers);
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  ~Collection() { release(); }

  void start();
  void stop();
  void drop_filter(uint64_t id);

  // Brings the work that has ended into the buffers. With `waits`, also the kernels that end soon.
  void fetch(bool waits);

 private:
  void add(uint64_t id, std::shared_ptr<Route> route);
  void release();

  gputap_session_t session_ = nullptr;
  // Markers do not pass through the agent, which starts no session without a filter.
  bool needs_agent_ = false;
  bool has_dispatches_ = false;
  // By their filters' ids.
  std::map<uint64_t, std::shared_ptr<Route>> routes_;
  std::vector<gputap_buffer_t> inlets_;
  std::atomic<uint64_t> reported_losses_{0};
};

}  // namespace gputap::rocprofiler_v2
