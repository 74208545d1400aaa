#include "amdsim/events.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "amdsim/device.h"
#include "amdsim/device_file.h"

namespace amdsim {
namespace {

struct Event {
  bool resets_itself = false;
  bool is_signalled = false;
  bool is_for_page_faults = false;
  uint32_t waiters = 0;
  // Lets a waiter notice a pulse.
  uint64_t times_raised = 0;
};

struct EventTable {
  std::mutex mutex;
  std::condition_variable raised;
  // Shared with the waiters, because an event may be destroyed under them.
  std::map<uint32_t, std::shared_ptr<Event>> events;
  kfd_hsa_memory_exception_data page_fault{};
};

struct Watch {
  std::shared_ptr<Event> event;
  Event at_start;
};

bool has_fired(const Watch& watch) {
  return watch.at_start.is_signalled || watch.event->times_raised != watch.at_start.times_raised;
}

}  // namespace

int create_event(kfd_ioctl_create_event_args& request) {
  auto& table = immortal<EventTable>();
  const std::lock_guard lock(table.mutex);
  const uint32_t id = lowest_free_key(table.events, 1);
  if (id >= KFD_SIGNAL_EVENT_LIMIT) return ENOSPC;
  table.events[id] =
      std::make_shared<Event>(Event{.resets_itself = request.auto_reset != 0,
                                    .is_for_page_faults = request.event_type == KFD_IOC_EVENT_MEMORY});
  request.event_id = request.event_slot_index = request.event_trigger_data = id;
  // With zero, the thunk would give the event no mailbox.
  request.event_page_offset = kDoorbellBytes;
  return 0;
}

int destroy_event(uint32_t id) {
  raise_event(id);  // Lets its waiters go.
  auto& table = immortal<EventTable>();
  const std::lock_guard lock(table.mutex);
  return table.events.erase(id) != 0 ? 0 : EINVAL;
}

int reset_event(uint32_t id) {
  auto& table = immortal<EventTable>();
  const std::lock_guard lock(table.mutex);
  const auto found = table.events.find(id);
  if (found == table.events.end()) return EINVAL;
  found->second->is_signalled = false;
  return 0;
}

int wait_for_events(kfd_ioctl_wait_events_args& request) {
  auto& table = immortal<EventTable>();
  std::unique_lock lock(table.mutex);
  std::vector<Watch> watches;
  for (const auto& wanted : std::span(host_pointer<kfd_event_data>(request.events_ptr), request.num_events)) {
    const auto found = table.events.find(wanted.event_id);
    if (found == table.events.end()) return EINVAL;
    watches.push_back({found->second, *found->second});
  }
  for (const Watch& watch : watches) {
    ++watch.event->waiters;
    if (watch.event->resets_itself) watch.event->is_signalled = false;
  }
  // "Forever" is 2^32 - 1 ms, seven weeks, so it needs no case of its own.
  const bool is_complete = table.raised.wait_for(lock, std::chrono::milliseconds(request.timeout), [&] {
    return request.wait_for_all != 0 ? std::all_of(watches.begin(), watches.end(), has_fired)
                                     : std::any_of(watches.begin(), watches.end(), has_fired);
  });
  for (size_t index = 0; index < watches.size(); ++index) {
    Event& event = *watches[index].event;
    --event.waiters;
    if (event.is_for_page_faults)
      host_pointer<kfd_event_data>(request.events_ptr)[index].memory_exception_data = table.page_fault;
  }
  request.wait_result = is_complete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}

void raise_page_fault(uint64_t address) {
  auto& table = immortal<EventTable>();
  std::unique_lock lock(table.mutex);
  table.page_fault = {.failure{.NotPresent = 1}, .va = address, .gpu_id = kFirstGpuId};
  const uint32_t id = std::ranges::find_if(table.events, [](const auto& each) {
                        return each.second->is_for_page_faults;
                      })->first;
  lock.unlock();
  raise_event(id);
}

void raise_event(uint32_t id) {
  auto& table = immortal<EventTable>();
  const std::lock_guard lock(table.mutex);
  const auto found = table.events.find(id);
  if (found == table.events.end()) return;
  Event& event = *found->second;
  ++event.times_raised;
  // A waiter consumes an event that resets itself.
  event.is_signalled = !event.resets_itself || event.waiters == 0;
  table.raised.notify_all();
}

}  // namespace amdsim
