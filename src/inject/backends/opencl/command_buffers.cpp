// cl_khr_command_buffer. The runtime times only a whole run of a buffer, which is therefore one kernel.
// The functions that add commands changed between provisional versions, and are left alone.

#include <unordered_map>

#include "inject/backends/opencl/enqueue.h"
#include "inject/backends/opencl/extensions.h"

namespace gputap::opencl {
namespace {

// Older headers lack the extension.
using CommandBuffer = void*;

// Where a buffer runs unless the program says otherwise. It keeps that queue alive.
struct Home {
  cl_command_queue handle = nullptr;
  std::shared_ptr<Queue> queue;
  size_t references = 1;
};

struct Homes {
  std::mutex mutex;
  std::unordered_map<CommandBuffer, Home> by_buffer;
};

template <class Action>
void with_homes(Action&& action) {
  inject::guarded([&] {
    auto& homes = inject::per_process<Homes>();
    const std::lock_guard lock(homes.mutex);
    action(homes.by_buffer);
  });
}

CommandBuffer note_home(CommandBuffer buffer, const cl_command_queue* queues) {
  if (buffer != nullptr && queues != nullptr)
    with_homes([&](auto& homes) { homes[buffer] = {queues[0], find_queue(queues[0])}; });
  return buffer;
}

CommandBuffer create_buffer(CommandBuffer (*next)(cl_uint, const cl_command_queue*, const void*, cl_int*),
                            cl_uint count, const cl_command_queue* queues, const void* properties,
                            cl_int* status) {
  return note_home(next(count, queues, properties, status), queues);
}

CommandBuffer remap_buffer(CommandBuffer (*next)(CommandBuffer, cl_bool, cl_uint, const cl_command_queue*,
                                                 cl_uint, const void*, void*, cl_int*),
                           CommandBuffer buffer, cl_bool automatic, cl_uint count,
                           const cl_command_queue* queues, cl_uint handle_count, const void* handles,
                           void* new_handles, cl_int* status) {
  return note_home(next(buffer, automatic, count, queues, handle_count, handles, new_handles, status),
                   queues);
}

cl_int retain_buffer(cl_int (*next)(CommandBuffer), CommandBuffer buffer) {
  with_homes([&](auto& homes) {
    if (const auto home = homes.find(buffer); home != homes.end()) ++home->second.references;
  });
  return next(buffer);
}

cl_int release_buffer(cl_int (*next)(CommandBuffer), CommandBuffer buffer) {
  with_homes([&](auto& homes) {
    if (const auto home = homes.find(buffer); home != homes.end() && --home->second.references == 0)
      homes.erase(home);
  });
  return next(buffer);
}

cl_int enqueue_buffer(cl_int (*next)(cl_uint, cl_command_queue*, CommandBuffer, cl_uint, const cl_event*,
                                     cl_event*),
                      cl_uint count, cl_command_queue* queues, CommandBuffer buffer, cl_uint waits,
                      const cl_event* wait_list, cl_event* event) {
  Home home;
  with_homes([&](auto& homes) {
    if (count != 0 && queues != nullptr) {
      home = {queues[0], find_queue(queues[0])};
    } else if (const auto found = homes.find(buffer); found != homes.end()) {
      home = found->second;
    }
  });
  Enqueue enqueue(std::move(home.queue), {waits, wait_list}, event);
  enqueue.announce(nullptr, "command buffer");
  cl_event* out = enqueue.begin();
  cl_event marker = nullptr;
  if (enqueue.queue() != nullptr && enqueue.queue()->device().times_only_buffers_end)
    target.clEnqueueMarkerWithWaitList(home.handle, waits, wait_list, &marker);
  const cl_int status = next(count, queues, buffer, waits, wait_list, out);
  if (status != CL_SUCCESS && marker != nullptr) target.clReleaseEvent(marker);
  return enqueue.end(status, false, [&](Command& command) {
    command.record = Dispatch{.id = next_dispatch_id()};
    command.start_marker = marker;
  });
}

}  // namespace

std::span<const Extension> command_buffer_extensions() {
  static constexpr std::array kAll{extension<create_buffer>("clCreateCommandBufferKHR"),
                                   extension<remap_buffer>("clRemapCommandBufferKHR"),
                                   extension<retain_buffer>("clRetainCommandBufferKHR"),
                                   extension<release_buffer>("clReleaseCommandBufferKHR"),
                                   extension<enqueue_buffer>("clEnqueueCommandBufferKHR")};
  return kAll;
}

}  // namespace gputap::opencl
