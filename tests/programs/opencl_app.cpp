// Runs on the first device, or the first GPU where GPUTAP_TEST_OPENCL_GPU is set.

// Newer headers have command buffers only with this.
#define CL_ENABLE_BETA_EXTENSIONS

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <utility>
#include <vector>

#include "programs/script.h"

namespace gputap::test {
namespace {

constexpr const char* kSource = R"(
kernel void tick(global int* count) { if (get_global_id(0) == 0) atomic_inc(count); }
kernel void spin(volatile global int* count) { for (int i = 0; i < 20000000; ++i) count[3] = i; }
kernel void stuck(global int* count) { count[1] = 1; }
kernel void ncclDevKernel_AllReduce(volatile global int* arrived, int goal) {
  atomic_inc(arrived);
  while (*arrived < goal);
}
kernel void shaped(global int* count, local int* scratch) { scratch[get_local_id(0)] = 1; count[2] = scratch[0]; }
)";

void check(cl_int status) { expect(status == CL_SUCCESS, "OpenCL succeeds, not " + std::to_string(status)); }

cl_device_id find_device() {
  const cl_device_type type =
      std::getenv("GPUTAP_TEST_OPENCL_GPU") != nullptr ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
  std::vector<cl_platform_id> platforms(16);
  cl_uint count = 0;
  check(clGetPlatformIDs(16, platforms.data(), &count));
  cl_device_id device = nullptr;
  for (cl_uint index = 0; index < count && device == nullptr; ++index)
    clGetDeviceIDs(platforms[index], type, 1, &device, nullptr);
  expect(device != nullptr, "there is a device");
  return device;
}

struct Runtime {
  Runtime() {
    const char* source = kSource;
    program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    tick = kernel("tick");
  }

  cl_kernel kernel(const char* name) const {
    cl_kernel made = clCreateKernel(program, name, nullptr);
    check(clSetKernelArg(made, 0, sizeof(cl_mem), &counter));
    return made;
  }

  std::array<int, 4> zeros{};
  cl_device_id device = find_device();
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros.data(), nullptr);
  cl_program program = nullptr;
  cl_kernel tick = nullptr;
};

// Started by the first verb that needs it, so that a script can fork before that.
Runtime& cl() {
  static auto* runtime = new Runtime;
  return *runtime;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_event* event = nullptr, cl_event wait = nullptr) {
  const size_t items = 1;
  return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, wait != nullptr ? 1 : 0,
                                wait != nullptr ? &wait : nullptr, event);
}

cl_command_queue new_queue(cl_command_queue_properties flags) {
  return clCreateCommandQueue(cl().context, cl().device, flags, nullptr);
}

// It waits for an event that nobody sets.
void hang(cl_command_queue queue) {
  check(launch(queue, cl().kernel("stuck"), nullptr, clCreateUserEvent(cl().context, nullptr)));
}

// Says what the runtime itself measured, as an independent answer.
void launch_timed() {
  static cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_event event = nullptr;
  check(launch(queue, cl().tick, &event));
  check(clWaitForEvents(1, &event));
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  check(clReleaseEvent(event));
  say(std::to_string(end - start));
}

// Says how much local memory the runtime counts for it.
void launch_shaped() {
  cl_kernel kernel = cl().kernel("shaped");
  check(clSetKernelArg(kernel, 1, 4096, nullptr));
  cl_ulong local_bytes = 0;
  check(clGetKernelWorkGroupInfo(kernel, cl().device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                 &local_bytes, nullptr));
  say(std::to_string(local_bytes));
  const std::array<size_t, 3> grid{16, 6, 4};
  const std::array<size_t, 3> workgroup{8, 3, 2};
  check(clEnqueueNDRangeKernel(cl().queue, kernel, 3, nullptr, grid.data(), workgroup.data(), 0, nullptr,
                               nullptr));
  check(clEnqueueNDRangeKernel(cl().queue, cl().tick, 1, nullptr, grid.data(), nullptr, 0, nullptr, nullptr));
  check(clReleaseKernel(kernel));
}

void transfer() {
  cl_command_queue queue = cl().queue;
  std::vector<char> host(8192);
  cl_mem first = clCreateBuffer(cl().context, 0, 8192, nullptr, nullptr);
  cl_mem second = clCreateBuffer(cl().context, 0, 8192, nullptr, nullptr);
  check(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 1000, host.data(), 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, first, second, 0, 0, 2000, 0, nullptr, nullptr));
  check(clEnqueueFillBuffer(queue, first, "x", 1, 0, 4000, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, first, CL_TRUE, 0, 3000, host.data(), 0, nullptr, nullptr));
  expect(host[2999] == 'x', "the fill arrives");
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{10, 5, 2};
  check(clEnqueueReadBufferRect(queue, first, CL_TRUE, origin.data(), origin.data(), region.data(), 0, 0, 0,
                                0, host.data(), 0, nullptr, nullptr));
  void* mapped =
      clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_READ, 0, 512, 0, nullptr, nullptr, nullptr);
  check(clEnqueueUnmapMemObject(queue, second, mapped, 0, nullptr, nullptr));
  check(clFinish(queue));
  check(clReleaseMemObject(first));
  check(clReleaseMemObject(second));
}

// Says all that a program can see of a queue on which it did not ask for profiling.
void inspect_queue(const cl_queue_properties* list) {
  cl_command_queue queue = clCreateCommandQueueWithProperties(cl().context, cl().device, list, nullptr);
  cl_command_queue_properties flags = 0;
  std::array<cl_queue_properties, 8> given{};
  size_t size = 0;
  check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, nullptr));
  check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof given, given.data(), &size));
  cl_event event = nullptr;
  check(launch(queue, cl().tick, &event));
  check(clFinish(queue));
  cl_ulong time = 0;
  const cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  say(std::to_string(flags) + " " + std::to_string(size) + " " + std::to_string(given[1]) + " " +
      std::to_string(status));
  check(clReleaseEvent(event));
  check(clReleaseCommandQueue(queue));
}

// A collective of that many processes, which meet in a file. The device is the CPU, so they can share its
// memory.
void all_reduce(const std::string& ranks) {
  static cl_kernel kernel = [] {
    const int file = open("arrived", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    expect(ftruncate(file, 4096) == 0, "the file grows");
    void* shared = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    cl_mem buffer = clCreateBuffer(cl().context, CL_MEM_USE_HOST_PTR, 4096, shared, nullptr);
    cl_kernel made = cl().kernel("ncclDevKernel_AllReduce");
    check(clSetKernelArg(made, 0, sizeof(cl_mem), &buffer));
    return made;
  }();
  static int goal = 0;
  goal += std::stoi(ranks);
  check(clSetKernelArg(kernel, 1, sizeof goal, &goal));
  check(launch(cl().queue, kernel));
  check(clFlush(cl().queue));
}

template <class Function>
Function* extension(const char* name) {
  cl_platform_id platform = nullptr;
  check(clGetDeviceInfo(cl().device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr));
  void* function = clGetExtensionFunctionAddressForPlatform(platform, name);
  expect(function != nullptr && function == clGetExtensionFunctionAddressForPlatform(platform, name),
         std::string("there is one ") + name);
  return reinterpret_cast<Function*>(function);
}

#define EXTENSION(name) extension<decltype(name)>(#name)

// Runs a buffer of a slow kernel and a tick three times: on the queue given, on its own, and on its own after
// the program has let go of that. Says what the runtime measures for the slow kernel alone.
void run_command_buffer() {
  cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel spin = cl().kernel("spin");
  cl_event event = nullptr;
  check(launch(queue, spin, &event));
  check(clWaitForEvents(1, &event));
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  say(std::to_string(end - start));
  const size_t items = 1;
  for (int run = 0; run < 3; ++run) {
    cl_command_buffer_khr buffer = EXTENSION(clCreateCommandBufferKHR)(1, &queue, nullptr, nullptr);
    for (cl_kernel kernel : {spin, cl().tick}) {
      check(EXTENSION(clCommandNDRangeKernelKHR)(buffer, nullptr, nullptr, kernel, 1, nullptr, &items, &items,
                                                 0, nullptr, nullptr, nullptr));
    }
    auto* enqueue = EXTENSION(clEnqueueCommandBufferKHR);
    expect(enqueue(0, nullptr, buffer, 0, nullptr, &event) == CL_INVALID_OPERATION, "it must be finalized");
    check(EXTENSION(clFinalizeCommandBufferKHR)(buffer));
    if (run == 2) check(clReleaseCommandQueue(queue));
    check(enqueue(run == 0 ? 1 : 0, run == 0 ? &queue : nullptr, buffer, 0, nullptr, &event));
    check(clWaitForEvents(1, &event));
    check(EXTENSION(clReleaseCommandBufferKHR)(buffer));
  }
}

// Needs the stand-in for the vendors' functions, as does the next.
void transfer_by_extensions() {
  cl_command_queue queue =
      EXTENSION(clCreateCommandQueueWithPropertiesKHR)(cl().context, cl().device, nullptr, nullptr);
  void* memory = EXTENSION(clDeviceMemAllocINTEL)(cl().context, cl().device, nullptr, 4096, 0, nullptr);
  std::vector<char> host(4096);
  auto* copy = EXTENSION(clEnqueueMemcpyINTEL);
  auto* copy_elsewhere = reinterpret_cast<decltype(copy)>(
      clGetExtensionFunctionAddressForPlatform(nullptr, "clEnqueueMemcpyINTEL"));
  check(EXTENSION(clEnqueueMemFillINTEL)(queue, memory, "a", 1, 300, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueMemsetINTEL)(queue, memory, 'b', 200, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueSVMMemFillARM)(queue, memory, "c", 1, 100, 0, nullptr, nullptr));
  check(copy(queue, CL_TRUE, host.data(), memory, 1000, 0, nullptr, nullptr));
  say({host[99], host[199], host[299]});
  check(copy_elsewhere(queue, CL_TRUE, host.data(), memory, 2000, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueSVMMemcpyARM)(queue, CL_FALSE, memory, host.data(), 3000, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueMigrateMemINTEL)(queue, memory, 400, 0, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueMemAdviseINTEL)(queue, memory, 500, 0, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueMigrateMemObjectEXT)(queue, 1, &cl().counter, 0, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueSVMMapARM)(queue, CL_TRUE, CL_MAP_READ, memory, 600, 0, nullptr, nullptr));
  check(EXTENSION(clEnqueueSVMUnmapARM)(queue, memory, 0, nullptr, nullptr));
  check(clFinish(queue));
  check(EXTENSION(clMemFreeINTEL)(cl().context, memory));
}

// Reads the count that often, through a function of 14 parameters that gputap cannot know.
void count_by_unknown_extension(const std::string& times) {
  auto* read = extension<decltype(clEnqueueReadBufferRect)>("clEnqueueReadRectACME");
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{sizeof(int), 1, 1};
  repeated([&] {
    int count = 0;
    cl_event event = nullptr;
    check(read(cl().queue, cl().counter, CL_FALSE, origin.data(), origin.data(), region.data(), 0, 0, 0, 0,
               &count, 0, nullptr, &event));
    check(clWaitForEvents(1, &event));
    say(std::to_string(count));
  })(times);
}

// Queues and events have names. A command waits for the events that were awaited since the last.
void add_dependency_verbs(Verbs& verbs) {
  static std::map<std::string, cl_command_queue> queues;
  static std::map<std::string, cl_event> events;
  static std::vector<cl_event> awaited;
  // `enqueue` gets the last three arguments.
  const auto command = [](auto enqueue) {
    return [=](const std::string& name) {
      const std::vector<cl_event> list = std::exchange(awaited, {});
      check(enqueue(static_cast<cl_uint>(list.size()), list.empty() ? nullptr : list.data(),
                    name.empty() ? nullptr : &events[name]));
    };
  };
  verbs["on"] = [](auto& name) {
    if (!queues.contains(name))
      queues[name] = new_queue(name == "unordered" ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    cl().queue = queues[name];
  };
  verbs["await"] = [](auto& name) { awaited.push_back(events.at(name)); };
  verbs["kernel"] = command([](auto... last) {
    const size_t items = 1;
    return clEnqueueNDRangeKernel(cl().queue, cl().tick, 1, nullptr, &items, &items, last...);
  });
  verbs["marker"] = command([](auto... last) { return clEnqueueMarkerWithWaitList(cl().queue, last...); });
  verbs["barrier"] = command([](auto... last) { return clEnqueueBarrierWithWaitList(cl().queue, last...); });
  verbs["map"] = command([](auto... last) {
    cl_int status = 0;
    clEnqueueMapBuffer(cl().queue, cl().counter, CL_TRUE, CL_MAP_READ, 0, 4, last..., &status);
    return status;
  });
  verbs["sync-events"] =
      command([](cl_uint count, const cl_event* list, cl_event*) { return clWaitForEvents(count, list); });
  verbs["user-event"] = [](auto& name) {
    check(clSetUserEventStatus(events[name] = clCreateUserEvent(cl().context, nullptr), CL_COMPLETE));
  };
  verbs["destroy-event"] = [](auto& name) { check(clReleaseEvent(events.at(name))); };
}

Verbs make_verbs() {
  Verbs verbs;
  add_dependency_verbs(verbs);
  verbs["command-buffer"] = [](auto&) { run_command_buffer(); };
  verbs["extension-transfer"] = [](auto&) { transfer_by_extensions(); };
  verbs["unknown-extension"] = count_by_unknown_extension;
  verbs["launch"] = repeated([] { check(launch(cl().queue, cl().tick)); });
  verbs["flush"] = [](auto&) { check(clFlush(cl().queue)); };
  verbs["sync"] = [](auto&) { check(clFinish(cl().queue)); };
  verbs["hang"] = [](auto&) { hang(cl().queue); };
  verbs["failed-allocation"] = [](auto& bytes) {
    expect(clCreateBuffer(cl().context, CL_MEM_READ_WRITE, std::stoul(bytes), nullptr, nullptr) == nullptr,
           "the allocation fails");
  };
  verbs["fail"] = [](auto&) {
    expect(launch(cl().queue, clCreateKernel(cl().program, "shaped", nullptr)) == CL_INVALID_KERNEL_ARGS,
           "the launch fails");
  };
  // Waits for a marker behind an event that ends only after that many queries.
  verbs["poll"] = [](auto& count) {
    cl_event gate = clCreateUserEvent(cl().context, nullptr);
    cl_event marker = nullptr;
    check(launch(cl().queue, cl().tick));
    check(clEnqueueMarkerWithWaitList(cl().queue, 1, &gate, &marker));
    check(clFlush(cl().queue));
    int queries = 0;
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;) {
      check(clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
      if (++queries == std::stoi(count)) check(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    say(std::to_string(queries));
    check(clReleaseEvent(gate));
    check(clReleaseEvent(marker));
  };
  verbs["launch-beside"] = repeated([] {
    static cl_command_queue queue = new_queue(0);
    check(launch(queue, cl().tick));
    check(clFinish(queue));
  });
  verbs["all-reduce"] = all_reduce;
  verbs["timed"] = repeated(launch_timed);
  verbs["shaped"] = [](auto&) { launch_shaped(); };
  verbs["transfer"] = [](auto&) { transfer(); };
  verbs["count"] = [](auto&) {
    int count = 0;
    check(
        clEnqueueReadBuffer(cl().queue, cl().counter, CL_TRUE, 0, sizeof count, &count, 0, nullptr, nullptr));
    say(std::to_string(count));
  };
  verbs["overtake"] = [](auto& count) {
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    hang(queue);
    repeated([=] { check(launch(queue, cl().tick)); })(count);
    check(clFlush(queue));
  };
  verbs["drop-queue"] = [](auto& count) {
    cl_command_queue queue = new_queue(0);
    repeated([=] { check(launch(queue, cl().tick)); })(count);
    check(clReleaseCommandQueue(queue));
  };
  verbs["inspect"] = [](auto&) {
    const std::array<cl_queue_properties, 3> list{CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                                  0};
    inspect_queue(nullptr);
    inspect_queue(list.data());
  };
  return verbs;
}

}  // namespace
}  // namespace gputap::test

// The same program is also built as a module, for a host that opens it as Python would.
int main(int argc, char** argv) { return gputap::test::run_script(argc, argv, gputap::test::make_verbs()); }
