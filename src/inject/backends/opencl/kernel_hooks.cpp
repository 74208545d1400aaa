// Kernel launches. Names and sizes are asked of the runtime each time: local memory depends on the current
// arguments, and a handle's address is reused after its release.

#include "inject/backends/opencl/enqueue.h"

namespace gputap::opencl {
namespace {

Dispatch describe(const Device& device, cl_kernel kernel, cl_uint dimensions, const size_t* grid,
                  const size_t* workgroup) {
  const auto extent = [&](const size_t* sizes, cl_uint axis) { return axis < dimensions ? sizes[axis] : 1; };
  const auto bytes = [&](cl_kernel_work_group_info name) {
    const auto value = query<cl_ulong>(target.clGetKernelWorkGroupInfo, kernel, device.handle, name);
    return value ? Maybe32(static_cast<uint32_t>(*value)) : Maybe32();
  };
  Dispatch dispatch{.id = next_dispatch_id(), .wave_size = device.wave_size};
  // OpenCL 2.1 allows a null grid, which runs nothing.
  if (grid != nullptr) {
    dispatch.grid_x = extent(grid, 0);
    dispatch.grid_y = extent(grid, 1);
    dispatch.grid_z = extent(grid, 2);
  }
  // Where the application leaves the choice to the runtime, nothing tells what it chose.
  if (workgroup != nullptr) {
    dispatch.workgroup_x = static_cast<uint32_t>(extent(workgroup, 0));
    dispatch.workgroup_y = static_cast<uint32_t>(extent(workgroup, 1));
    dispatch.workgroup_z = static_cast<uint32_t>(extent(workgroup, 2));
  }
  if (kernel != nullptr) {
    dispatch.lds_bytes = bytes(CL_KERNEL_LOCAL_MEM_SIZE);
    dispatch.scratch_bytes = bytes(CL_KERNEL_PRIVATE_MEM_SIZE);
  }
  return dispatch;
}

template <class Call>
cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* grid,
              const size_t* workgroup, WaitList waits, cl_event* event, Call&& call) {
  Enqueue enqueue(queue, waits, event);
  enqueue.announce(kernel, "native kernel", grid != nullptr && dimensions != 0 ? grid[0] : 0);
  return enqueue.end(call(enqueue.begin()), false, [&](Command& command) {
    command.record = describe(enqueue.queue()->device(), kernel, dimensions, grid, workgroup);
  });
}

constexpr size_t kOneItem = 1;

cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                     const size_t* grid, const size_t* workgroup, cl_uint waits, const cl_event* wait_list,
                     cl_event* event) {
  return launch(queue, kernel, dimensions, grid, workgroup, {waits, wait_list}, event, [&](cl_event* out) {
    return target.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, grid, workgroup, waits, wait_list,
                                         out);
  });
}

cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event* wait_list,
                    cl_event* event) {
  return launch(queue, kernel, 1, &kOneItem, &kOneItem, {waits, wait_list}, event,
                [&](cl_event* out) { return target.clEnqueueTask(queue, kernel, waits, wait_list, out); });
}

cl_int enqueue_native(cl_command_queue queue, void (*function)(void*), void* arguments, size_t size,
                      cl_uint buffer_count, const cl_mem* buffers, const void** places, cl_uint waits,
                      const cl_event* wait_list, cl_event* event) {
  return launch(queue, nullptr, 1, &kOneItem, &kOneItem, {waits, wait_list}, event, [&](cl_event* out) {
    return target.clEnqueueNativeKernel(queue, function, arguments, size, buffer_count, buffers, places,
                                        waits, wait_list, out);
  });
}

}  // namespace

void hook_kernels(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = enqueue_range;
  table.clEnqueueTask = enqueue_task;
  table.clEnqueueNativeKernel = enqueue_native;
}

}  // namespace gputap::opencl
