// A rocprofiler_t: standalone, for a dispatch callback to give out, or a pool's. Any thread.
#pragma once

#include <functional>
#include <memory>

#include "compat/rocprofiler_v1/features.h"
#include "compat/rocprofiler_v1/handles.h"

namespace gputap::rocprofiler_v1 {

// What a client keeps pointers to, from its dispatch callback until its handler.
struct Launch {
  rocprofiler_dispatch_record_t record{};
  hsa_kernel_dispatch_packet_t packet{};
};

// Its functions take the library's lock.
class Context : public std::enable_shared_from_this<Context> {
 public:
  // `has_run` is false for a dispatch that went with its queue.
  using Handler = std::function<void(Context& context, bool has_run)>;

  Context(std::shared_ptr<const Features> features, Handler handler, bool is_pooled)
      : features_(std::move(features)), handler_(std::move(handler)), is_pooled_(is_pooled) {}

  static rocprofiler_t* open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count,
                             uint32_t mode, rocprofiler_properties_t* properties);
  void close();

  rocprofiler_t* handle() const { return handle_; }
  const Features& features() const { return *features_; }
  rocprofiler_group_t group() const { return features_->group_of(handle_); }

  void start();
  void read();
  void stop();
  void arm();

  // For the dispatch that the client has just given it to.
  Watch watch(std::shared_ptr<Launch> launch);

  // Waits for the latest dispatch, read or stop.
  std::shared_ptr<const Measurement> await_measurement();
  // What that last gave, or the dispatch.
  std::shared_ptr<const Measurement> measurement() const;

 private:
  void run(std::string (Meter::*step)(hsa_queue_t*) noexcept);
  void run_handler_when_done();
  void end_dispatch(std::shared_ptr<Launch> launch, DispatchResult result);
  void keep(Outcome<Measurement> outcome);
  void run_handler(bool has_run);

  rocprofiler_t* const handle_ = new_handle();
  const std::shared_ptr<const Features> features_;
  const Handler handler_;
  const bool is_pooled_;
  // Null unless it is standalone.
  hsa_queue_t* queue_ = nullptr;

  bool is_armed_ = true;
  size_t running_dispatches_ = 0;
  std::shared_ptr<Launch> launch_;
  // Where this is null, the failure says why.
  std::shared_ptr<const Measurement> measurement_;
  std::string failure_ = "it has no results yet";
};

}  // namespace gputap::rocprofiler_v1
