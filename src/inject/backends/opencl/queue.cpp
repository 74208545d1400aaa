#include "inject/backends/opencl/queue.h"

#include <algorithm>
#include <unordered_map>

#include "inject/backends/opencl/backend.h"
#include "inject/core/agent.h"
#include "inject/core/collector.h"
#include "schema/failures.h"

namespace gputap::opencl {
namespace {

// A program that never waits harvests for itself this often, so that retained events stay few.
constexpr size_t kHarvestEvery = 4096;

struct QueueRegistry {
  struct Entry {
    std::shared_ptr<Queue> queue;
    size_t references = 1;
  };

  std::mutex mutex;
  std::unordered_map<cl_command_queue, Entry> live;
  std::vector<std::shared_ptr<Queue>> released;
  uint32_t last_id = 0;
};

}  // namespace

bool poll_queues(inject::Round /*round*/) {
  auto& registry = inject::per_process<QueueRegistry>();
  std::unique_lock lock(registry.mutex);
  // While another thread holds a queue, it may still be adding a command.
  std::erase_if(registry.released,
                [](const auto& queue) { return queue.use_count() == 1 && !queue->has_open_commands(); });
  std::vector<std::shared_ptr<Queue>> queues = registry.released;
  for (const auto& [handle, entry] : registry.live) queues.push_back(entry.queue);
  lock.unlock();

  bool under_way = false;
  for (const auto& queue : queues) {
    queue->harvest(true);
    under_way = under_way || queue->has_open_commands();
  }
  return under_way;
}

void Queue::add(Command command) {
  std::unique_lock lock(added_mutex_);
  added_.push_back(std::move(command));
  ++open_;
  const bool is_due = added_.size() >= kHarvestEvery;
  lock.unlock();
  if (is_due) harvest();
}

void Queue::harvest(bool thorough) {
  if (!has_open_commands()) return;
  while (harvesting_.exchange(true, std::memory_order_acquire)) {
    // A flush relies on the thorough one, which therefore waits its turn.
    if (!thorough) return;
    sleep_ns(20 * kMicrosecond);
  }
  inject::guarded([&] {
    const std::lock_guard lock(added_mutex_);
    waiting_.insert(waiting_.end(), std::move_iterator(added_.begin()), std::move_iterator(added_.end()));
    added_.clear();
  });
  const size_t before = waiting_.size();
  while (!waiting_.empty() && try_finish(waiting_.front())) waiting_.pop_front();
  if (thorough && !in_order_)
    std::erase_if(waiting_, [this](Command& command) { return try_finish(command); });
  open_ -= before - waiting_.size();
  harvesting_.store(false, std::memory_order_release);
}

bool Queue::try_finish(Command& command) const {
  const cl_int status = query<cl_int>(target.clGetEventInfo, command.event, CL_EVENT_COMMAND_EXECUTION_STATUS)
                            .value_or(CL_INVALID_EVENT);
  if (status > CL_COMPLETE) return false;
  const auto time = [](cl_event event, cl_profiling_info which) {
    return query<cl_ulong>(target.clGetEventProfilingInfo, event, which).value_or(0);
  };
  const bool has_marker = command.start_marker != nullptr;
  cl_event first = has_marker ? command.start_marker : command.event;
  const uint64_t start = status == CL_COMPLETE
                             ? time(first, has_marker ? CL_PROFILING_COMMAND_END : CL_PROFILING_COMMAND_START)
                             : 0;
  const uint64_t end = start != 0 ? time(command.event, CL_PROFILING_COMMAND_END) : 0;
  if (start != 0 && end >= start) {
    write(command, time(first, CL_PROFILING_COMMAND_QUEUED), start, end);
  } else if (const std::optional<FaultKind> fault = fault_of(Backend::kOpenCl, status)) {
    // Its launch stays open, as one that may have made the fault.
    if (inject::Writer out; out) {
      out.write(Fault{.time = inject::now(), .backend = Backend::kOpenCl, .kind = *fault});
      out.write_detail(AbortedKernel{.correlation = command.correlation,
                                     .agent = device_.agent,
                                     .queue = id_,
                                     .backend = Backend::kOpenCl});
    }
  } else {
    end_launch(command);
    // A negative status means that the command failed, or was cancelled with an event it waited for.
    if (status == CL_COMPLETE)
      inject::report_loss(end == 0 ? LossCause::kNoTimes : LossCause::kReversedTimes, 1);
  }
  if (has_marker) target.clReleaseEvent(first);
  target.clReleaseEvent(command.event);
  return true;
}

void Queue::write(Command& command, uint64_t queued, uint64_t start, uint64_t end) const {
  inject::Writer out;
  if (!out) return;
  const Time seen = inject::now();
  const bool knows_queued = queued != 0 && queued <= start;
  out.write_detail(wire::DeviceClock{.call_begin = command.call_begin,
                                     .call_end = knows_queued ? command.call_end : seen,
                                     .seen_finished = seen,
                                     .queued_ns = knows_queued ? queued : start,
                                     .end_ns = end,
                                     .agent = device_.agent,
                                     .backend = Backend::kOpenCl});
  const auto complete = [&]<class Record>(Record& record) {
    record.begin = {start};
    record.end = {end};
    record.correlation = command.correlation;
    record.agent = device_.agent;
    record.queue = id_;
    record.backend = Backend::kOpenCl;
    if constexpr (std::is_same_v<Record, Dispatch>) record.name = out.text(command.kernel_name);
    out.write(record, wire::MessageHeader::kDeviceTimes);
  };
  std::visit(complete, command.record);
}

void end_launch(const Command& command) {
  if (!std::holds_alternative<Dispatch>(command.record)) return;
  if (inject::Writer out; out)
    out.write_detail(LaunchEnd{.correlation = command.correlation, .backend = Backend::kOpenCl});
}

void register_queue(cl_command_queue handle, cl_device_id device, bool in_order,
                    std::optional<AskedProperties> asked) {
  const Device registered = register_device(device);
  inject::start_polling(kCollector);
  auto& registry = inject::per_process<QueueRegistry>();
  const std::lock_guard lock(registry.mutex);
  registry.live[handle] = {
      std::make_shared<Queue>(registered, ++registry.last_id, in_order, std::move(asked))};
}

void retain_queue(cl_command_queue handle) {
  auto& registry = inject::per_process<QueueRegistry>();
  const std::lock_guard lock(registry.mutex);
  if (const auto entry = registry.live.find(handle); entry != registry.live.end()) ++entry->second.references;
}

void release_queue(cl_command_queue handle) {
  auto& registry = inject::per_process<QueueRegistry>();
  const std::lock_guard lock(registry.mutex);
  const auto entry = registry.live.find(handle);
  if (entry == registry.live.end() || --entry->second.references != 0) return;
  registry.released.push_back(std::move(entry->second.queue));
  registry.live.erase(entry);
}

std::shared_ptr<Queue> find_queue(cl_command_queue handle) noexcept {
  std::shared_ptr<Queue> queue;
  inject::guarded([&] {
    auto& registry = inject::per_process<QueueRegistry>();
    const std::lock_guard lock(registry.mutex);
    if (const auto entry = registry.live.find(handle); entry != registry.live.end())
      queue = entry->second.queue;
  });
  return queue;
}

}  // namespace gputap::opencl
