// A command queue, and the commands on it whose times have not been fetched yet.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "inject/backends/opencl/devices.h"
#include "inject/core/collector.h"
#include "schema/records.h"

namespace gputap::opencl {

struct Command {
  std::variant<Dispatch, Copy, Fill> record;
  std::string kernel_name;
  uint64_t correlation = 0;
  Time call_begin;
  Time call_end;
  // One reference, owned.
  cl_event event = nullptr;
  // Likewise, where `event` does not tell the start: a marker that ends then.
  cl_event start_marker = nullptr;
};

// What the application asked for, where gputap switched profiling on behind its back.
struct AskedProperties {
  std::vector<cl_queue_properties> list;
};

// Events are polled rather than given callbacks. Callbacks cost a driver thread's wake-up each, may come
// after clFinish has returned, and are not called at all in a process that leaves right then.
class Queue {
 public:
  Queue(Device device, uint32_t id, bool in_order, std::optional<AskedProperties> asked)
      : device_(device), id_(id), in_order_(in_order), asked_(std::move(asked)) {}

  const Device& device() const { return device_; }
  uint32_t id() const { return id_; }
  bool is_in_order() const { return in_order_; }
  const std::optional<AskedProperties>& asked() const { return asked_; }

  void add(Command command);

  // Records the commands that have finished. Any thread; it never waits for another that is doing so.
  // Only a `thorough` harvest looks past the first open command of an out-of-order queue.
  void harvest(bool thorough = false);
  bool has_open_commands() const { return open_.load() != 0; }

 private:
  bool try_finish(Command& command) const;
  void write(Command& command, uint64_t queued, uint64_t start, uint64_t end) const;

  Device device_;
  uint32_t id_;
  bool in_order_;
  std::optional<AskedProperties> asked_;

  // Never held across a call into the runtime, whose callbacks may enqueue.
  std::mutex added_mutex_;
  std::vector<Command> added_;
  // Owned by the thread that set `harvesting_`.
  std::atomic<bool> harvesting_{false};
  std::deque<Command> waiting_;
  std::atomic<size_t> open_{0};
};

// The process's queues. One that the application has released stays until its last command is harvested.
void register_queue(cl_command_queue handle, cl_device_id device, bool in_order,
                    std::optional<AskedProperties> asked);
void retain_queue(cl_command_queue handle);
void release_queue(cl_command_queue handle);
// Null for one that gputap did not see created.
std::shared_ptr<Queue> find_queue(cl_command_queue handle) noexcept;
bool poll_queues(inject::Round round);

// For a kernel that was never run, or has no times.
void end_launch(const Command& command);

}  // namespace gputap::opencl
