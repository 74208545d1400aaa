#include "compat/rocprofiler_v1/context.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/system.h"

namespace gputap::rocprofiler_v1 {
namespace {

// The clock's arithmetic overflows with the usual timeout, which is the largest number.
constexpr uint64_t kLongestWait = 1'000'000'000 * kSecond;

hsa_queue_t* standalone_queue(hsa_agent_t agent, uint32_t mode, rocprofiler_properties_t* properties) {
  require(properties != nullptr, "a standalone context needs properties");
  if ((mode & ROCPROFILER_MODE_CREATEQUEUE) != 0) {
    require(profiling().create_queue(agent, properties->queue_depth, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr,
                                     UINT32_MAX, UINT32_MAX, &properties->queue) == HSA_STATUS_SUCCESS,
            "the runtime could not create the queue; `queue_depth` must be a power of two");
  }
  require(properties->queue != nullptr,
          "a standalone context needs a queue, or ROCPROFILER_MODE_CREATEQUEUE");
  return properties->queue;
}

}  // namespace

rocprofiler_t* Context::open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count,
                             uint32_t mode, rocprofiler_properties_t* properties) {
  const bool is_standalone = (mode & ROCPROFILER_MODE_STANDALONE) != 0;
  require(is_standalone || (mode & ~uint32_t{ROCPROFILER_MODE_SINGLEGROUP}) == 0,
          "that mode needs ROCPROFILER_MODE_STANDALONE");
  Handler handler;
  if (properties != nullptr && properties->handler != nullptr) {
    handler = [given = *properties](Context& context, bool has_run) {
      if (has_run) given.handler(context.group(), given.handler_arg);
    };
  }
  const auto context =
      std::make_shared<Context>(std::make_shared<Features>(agent, features, count), handler, false);
  if (is_standalone) context->queue_ = standalone_queue(agent, mode, properties);
  const auto lock = lock_library();
  open_objects<Context>().emplace(context->handle_, context);
  return context->handle_;
}

void Context::close() {
  require(!is_pooled_, "the context is a pool's, and goes with that");
  const auto lock = lock_library();
  open_objects<Context>().erase(handle_);
}

void Context::run(std::string (Meter::*step)(hsa_queue_t*) noexcept) {
  require(queue_ != nullptr, "only a standalone context can be started, read and stopped");
  if (Meter* meter = features_->meter().get()) require_none((meter->*step)(queue_));
}

void Context::start() { run(&Meter::start); }

void Context::read() {
  run(&Meter::read);
  run_handler_when_done();
}

void Context::stop() {
  run(&Meter::stop);
  run_handler_when_done();
}

void Context::arm() {
  const auto lock = lock_library();
  is_armed_ = true;
}

void Context::run_handler_when_done() {
  const auto lock = lock_library();
  if (!handler_ || features_->meter() == nullptr || !std::exchange(is_armed_, false)) return;
  const AllSignalsBlocked inherited;
  std::thread([self = shared_from_this()] {
    with_status([&] {
      self->await_measurement();
      self->run_handler(true);
    });
  }).detach();
}

void Context::run_handler(bool has_run) {
  auto lock = lock_library();
  const bool is_open = open_objects<Context>().contains(handle_);
  lock.unlock();
  if (is_open && handler_) handler_(*this, has_run);
}

Watch Context::watch(std::shared_ptr<Launch> launch) {
  require(queue_ == nullptr, "the dispatch callback gave a standalone context");
  Watch watch{[self = shared_from_this(), launch = std::move(launch)](DispatchResult result) {
                with_status([&] { self->end_dispatch(launch, std::move(result)); });
              },
              features_->meter()};
  const auto lock = lock_library();
  ++running_dispatches_;
  return watch;
}

void Context::end_dispatch(std::shared_ptr<Launch> launch, DispatchResult result) {
  rocprofiler_dispatch_record_t& record = launch->record;
  const uint64_t now = clock_ns();
  // Clients assert that the four are in order, and the GPU's clock is converted with a small error.
  record.begin = result.begin_ns != 0 ? result.begin_ns : now;
  record.end = result.begin_ns != 0 ? result.end_ns : now;
  record.dispatch = std::min(record.dispatch, record.begin);
  record.complete = std::max(now, record.end);
  if (!result.has_run) result.measurement.failure = "the kernel's queue went before it had finished";
  keep(std::move(result.measurement));
  auto lock = lock_library();
  launch_ = std::move(launch);
  --running_dispatches_;
  library().changed.notify_all();
  lock.unlock();
  run_handler(result.has_run);
}

void Context::keep(Outcome<Measurement> outcome) {
  auto fresh =
      outcome.failure.empty() ? std::make_shared<const Measurement>(std::move(outcome.value)) : nullptr;
  const auto lock = lock_library();
  measurement_.swap(fresh);
  failure_ = std::move(outcome.failure);
}

std::shared_ptr<const Measurement> Context::await_measurement() {
  const uint64_t timeout = current_settings().timeout;
  if (queue_ != nullptr) {
    keep(features_->meter() != nullptr ? features_->meter()->result(timeout) : Outcome<Measurement>());
    return measurement();
  }
  auto lock = lock_library();
  if (running_dispatches_ != 0) {
    lock.unlock();
    // A handler cannot wait for the next, and gets the results of the dispatch that it is for.
    const bool may_wait = profiling().flush();
    lock.lock();
    require(!may_wait ||
                library().changed.wait_for(lock, std::chrono::nanoseconds(std::min(timeout, kLongestWait)),
                                           [&] { return running_dispatches_ == 0; }),
            "the kernel has not finished within the timeout");
  }
  lock.unlock();
  return measurement();
}

std::shared_ptr<const Measurement> Context::measurement() const {
  const auto lock = lock_library();
  require(measurement_ != nullptr, failure_.c_str());
  return measurement_;
}

}  // namespace gputap::rocprofiler_v1
