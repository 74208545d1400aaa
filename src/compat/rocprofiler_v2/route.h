// Turns the records of one filter into rocprofiler's, for its buffer or its synchronous callback.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "compat/rocprofiler_v2/buffer.h"
#include "compat/rocprofiler_v2/filter.h"
#include "gputap/compat/roctracer/roctracer_roctx.h"

namespace gputap::rocprofiler_v2 {

class Route {
 public:
  // A dispatch that `counting` has just given to the same buffer is not given again. Both may be null.
  Route(rocprofiler_session_id_t session, Filter filter, std::shared_ptr<Buffer> buffer,
        const Route* counting)
      : session_(session), filter_(std::move(filter)), buffer_(std::move(buffer)), counting_(counting) {}

  const Filter& filter() const { return filter_; }
  void close() { is_open_ = false; }

  // These three run on any thread. `route` is this.
  static void on_record(const gputap_record_t* record, const gputap_record_t* end, void* route);
  static void on_call(uint32_t phase, const gputap_call_t* call, void* route);
  void on_marker(uint32_t operation, const roctx_api_data_t& data);

 private:
  void take(const gputap_record_t& record);
  void take_work(const gputap_record_t& work);
  void take_dispatch(const gputap_dispatch_t& dispatch);
  void give_thread_trace(const gputap_dispatch_t& dispatch);
  void gather_for(uint64_t dispatch);
  void call_back(const rocprofiler_record_tracer_t& record) const;

  rocprofiler_session_id_t session_;
  Filter filter_;
  std::shared_ptr<Buffer> buffer_;
  const Route* counting_;
  std::atomic<bool> is_open_{true};

  // What comes just ahead of its dispatch. The agent writes those from one thread at a time.
  uint64_t gathered_for_ = 0;
  std::vector<rocprofiler_record_counter_instance_t> counters_;
  // By shader engine.
  std::vector<std::string> tokens_;
  bool is_gfx9_ = false;
  std::atomic<uint64_t> last_given_{0};
};

}  // namespace gputap::rocprofiler_v2
