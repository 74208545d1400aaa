// Stands in for the CUDA runtime and a device. Work takes real time, one piece after another on each stream.

#include "programs/cuda_device.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "base/system.h"
#include "programs/script.h"
#include "schema/driver_functions.h"
#include "stand_ins/cuda_hooks.h"

namespace gputap::test::device {
namespace {

using stand_in::tool;
using stand_in::Work;

std::mutex& mutex = tool.mutex;
auto& busy_until = tool.busy_until;
std::atomic<uint32_t>& current_device = tool.current_device;
std::atomic<uint32_t> selected_device{0};
// One bit for each stream.
std::atomic<uint32_t>& capturing = tool.capturing;
std::vector<Work> graph;
// What the device has in store, and what calls give since the host has waited for it.
std::atomic<CUresult> coming_fault{CUDA_SUCCESS};
std::atomic<CUresult> known_fault{CUDA_SUCCESS};

// The event. Each one has the same handle, as those that a driver allocates one after another may have.
struct Event {
  uint64_t end_ns = 0;
  bool is_captured = false;
} event;
CUevent event_handle() { return reinterpret_cast<CUevent>(&event); }

CUstream handle_of(int stream) {
  return stand_in::stream_handle(static_cast<uint32_t>(stream), selected_device);
}
// Needs the mutex.
uint64_t& end_of(int stream) { return busy_until.at(selected_device).at(static_cast<size_t>(stream)); }

auto locked(const auto& work) {
  const std::lock_guard lock(mutex);
  return work();
}

uint32_t next_correlation() {
  static std::atomic<uint32_t> last{static_cast<uint32_t>(
      std::strtoul(std::string(environment_value("STAND_IN_CORRELATION")).c_str(), nullptr, 10))};
  return ++last;
}

// A graph's handle is its id, and so is a node's.
CUgraphExec executable() { return std::bit_cast<CUgraphExec>(uintptr_t{2}); }

void announce_node(CUpti_CallbackId what, uint64_t node, uint64_t original = 0) {
  CUpti_GraphData nodes{.node = std::bit_cast<CUgraphNode>(node),
                        .originalNode = std::bit_cast<CUgraphNode>(original)};
  nodes.nodeType = CU_GRAPH_NODE_TYPE_KERNEL;
  const CUpti_ResourceData resource{.resourceDescriptor = &nodes};
  if (tool.callback != nullptr) tool.callback.load()(CUPTI_CB_DOMAIN_RESOURCE, what, &resource);
}

void submit(Work work, uint32_t correlation) {
  const std::lock_guard lock(mutex);
  if (capturing != 0) {
    work.graph_node = (uint64_t{1} << 32) + graph.size();
    graph.push_back(work);
    tool.are_nodes_kernels.push_back(work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, work.graph_node);
  }
  work.end_ns = stand_in::occupy(stand_in::stream_handle(work.stream, current_device), work.duration_ns);
  work.device = current_device;
  work.correlation = correlation;
  if (work.fault != CUDA_SUCCESS && coming_fault.exchange(work.fault) == CUDA_SUCCESS)
    tool.fault_ns = work.end_ns;
  if (tool.submit != nullptr) tool.submit.load()(work);
}

struct Function {
  CUpti_CallbackId runtime_id;
  const char* runtime_name;
  CUpti_CallbackId driver_id;
  const char* driver_name;
};

// STAND_IN_LOOKUP says how the runtime finds the driver's functions. Without it, it calls them only
// under --light.
std::string_view lookup() {
  static const std::string_view way = environment_value("STAND_IN_LOOKUP");
  static const bool is_light = !environment_value("GPUTAP_LIGHT").empty();
  return way.empty() && is_light ? "address" : way;
}

DriverEntry find_entry(std::string_view symbol) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* found = nullptr;
  if (lookup() == "linked" || lookup() == "dlsym") {
    found = dlsym(lookup() == "dlsym" ? driver : RTLD_DEFAULT, std::string(symbol).c_str());
  } else {
    static const auto get =
        reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"));
    const bool is_per_thread = lookup() == "per-thread" && symbol == "cuLaunchKernel";
    get(std::string(symbol.substr(0, symbol.find('_'))).c_str(), &found, 12000,
        is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  }
  expect(found != nullptr, "the driver has " + std::string(symbol));
  return reinterpret_cast<DriverEntry>(found);
}

DriverEntry entry_of(const char* symbol) {
  static thread_local std::pair<const char*, DriverEntry> latest;
  if (latest.first != symbol) latest = {symbol, find_entry(symbol)};
  return latest.second;
}

// The driver's parameters.
using Words = std::array<uint64_t, 11>;

Words words_of(auto... parameters) {
  const auto word = []<class Parameter>(Parameter parameter) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return std::bit_cast<uint64_t>(parameter);
    } else {
      return static_cast<uint64_t>(parameter);
    }
  };
  return {word(parameters)...};
}

// A runtime call, with the driver call inside it.
template <class Body>
void call(const Function& function, const char* symbol, int32_t result, Body&& body,
          const void* parameters = nullptr, const Words& words = {}) {
  CUpti_CallbackData data{.functionParams = parameters,
                          .functionReturnValue = &result,
                          .symbolName = symbol,
                          .correlationId = next_correlation()};
  const auto report = [&](CUpti_ApiCallbackSite site, bool in_driver) {
    data.callbackSite = site;
    data.functionName = in_driver ? function.driver_name : function.runtime_name;
    if (tool.callback == nullptr) return;
    tool.callback.load()(in_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                         in_driver ? function.driver_id : function.runtime_id, &data);
  };
  report(CUPTI_API_ENTER, false);
  const std::function<CUresult()> in_driver = [&] {
    report(CUPTI_API_ENTER, true);
    if (result == 0 && known_fault == CUDA_SUCCESS) body(data.correlationId);
    if (result == 0) result = known_fault;
    report(CUPTI_API_EXIT, true);
    return static_cast<CUresult>(result);
  };
  if (lookup().empty() || function.driver_id == CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount) {
    in_driver();
  } else {
    stand_in::announce({function.driver_name, words[0], &in_driver});
    const int returned = std::apply(entry_of(function.driver_name), words);
    expect(returned == result, "the driver's result reaches the program");
  }
  report(CUPTI_API_EXIT, false);
}

void launch(const Work& work, int32_t result = 0) {
  auto* function = reinterpret_cast<CUfunction>(const_cast<char*>(work.name));
  cuLaunchKernel_params shape = work.is_shaped ? cuLaunchKernel_params{function, 2, 3, 4, 8, 4, 2, 1024}
                                               : cuLaunchKernel_params{function, 1, 1, 1, 32, 1, 1};
  shape.hStream = handle_of(static_cast<int>(work.stream));
  const bool is_on_default = work.stream == 0 && lookup() == "per-thread";
  call(
      {CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, "cudaLaunchKernel",
       CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
      work.name, result,
      [&](uint32_t correlation) {
        static const bool blocks = environment_value("CUDA_LAUNCH_BLOCKING") == "1";
        // As one does that must first grow the device's stacks.
        static const bool waits = environment_value("STAND_IN_FAULT") == "launches-wait";
        if (waits) tool.synchronize();
        submit(work, correlation);
        if (blocks) tool.synchronize();
      },
      &shape,
      words_of(shape.f, shape.gridDimX, shape.gridDimY, shape.gridDimZ, shape.blockDimX, shape.blockDimY,
               shape.blockDimZ, shape.sharedMemBytes, is_on_default ? nullptr : shape.hStream));
}

void wait_until(uint64_t end) {
  expect(capturing == 0, "nothing synchronises during a capture");
  // The driver waits by spinning.
  static const bool spins = !environment_value("STAND_IN_SPINS").empty();
  while (clock_ns() < std::min<uint64_t>(end, tool.fault_ns) ||
         locked([] { return tool.gate.is_closed(); })) {
    if (!spins) sleep_ns(100 * kMicrosecond);
  }
  if (end < tool.fault_ns) return;
  known_fault = coming_fault.load();
  if (known_fault == CUDA_ERROR_ASSERT) stand_in::print_assertion("void checked(int *)");
}

void wait_until_idle() {
  wait_until(locked([] { return std::ranges::max(busy_until.at(current_device)); }));
}

bool has_ended(const Function& query, const void* handle, uint64_t end) {
  const bool is_done = end <= clock_ns();
  call(
      query, nullptr, is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY, [](uint32_t) {}, &handle,
      words_of(handle));
  return is_done;
}

void make_stream_wait(int stream, int32_t result) {
  const cuStreamWaitEvent_params arguments{handle_of(stream), event_handle()};
  const auto wait = [&](uint32_t) {
    const std::lock_guard lock(mutex);
    if (event.is_captured) capturing |= 1U << stream;
    end_of(stream) = std::max(end_of(stream), event.end_ns);
  };
  call({CUPTI_RUNTIME_TRACE_CBID_cudaStreamWaitEvent_v3020, "cudaStreamWaitEvent",
        CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent, "cuStreamWaitEvent"},
       nullptr, result, wait, &arguments, words_of(arguments.hStream, arguments.hEvent));
}

constexpr Function kAllocate{CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, "cudaMalloc",
                             CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, "cuMemAlloc_v2"};
constexpr Function kCopy{CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020, "cudaMemcpy",
                         CUPTI_DRIVER_TRACE_CBID_cuMemcpy, "cuMemcpy"};

// Addresses, as the driver's stand-in reads them.
constexpr uint64_t kPageable = 8;
constexpr uint64_t kPinned = uint64_t{CU_MEMORYTYPE_HOST} << 32;
constexpr uint64_t kOnDevice = uint64_t{CU_MEMORYTYPE_DEVICE} << 32;

void add_transfer(const Function& function, const Work& work, const Words& words) {
  call(
      function, nullptr, 0, [&](uint32_t correlation) { submit(work, correlation); }, nullptr, words);
}

void copy(uint8_t way, uint64_t to, uint64_t from, uint64_t bytes) {
  add_transfer(kCopy,
               {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                .bytes = bytes,
                .detail = way,
                .is_pinned = to == kPinned || from == kPinned},
               words_of(to, from, bytes));
}

// One whose runtime call gputap takes no notice of.
void call_driver(CUpti_CallbackId id, const char* name, const auto& body, const void* parameters = nullptr,
                 const Words& words = {}) {
  call(
      {CUPTI_RUNTIME_TRACE_CBID_INVALID, "", id, name}, nullptr, 0, [&](uint32_t) { body(); }, parameters,
      words);
}

}  // namespace

void start() {
  static std::once_flag once;
  std::call_once(once, [] { tool.synchronize = wait_until_idle; });
  cuInit(0);
}

int count() {
  int devices = 0;
  call({CUPTI_RUNTIME_TRACE_CBID_cudaGetDeviceCount_v3020, "cudaGetDeviceCount",
        CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount, "cuDeviceGetCount"},
       nullptr, 0, [&](uint32_t) { cuDeviceGetCount(&devices); });
  return devices;
}

void select(int index) { current_device = selected_device = static_cast<uint32_t>(index); }

void make_current(int index) { current_device = static_cast<uint32_t>(index); }

void tick(int stream) {
  static const char* const symbol = std::getenv("STAND_IN_TICK_SYMBOL");
  launch({.name = symbol != nullptr ? symbol : "_Z4tickv", .stream = static_cast<uint32_t>(stream)});
}

void spin(int stream, long milliseconds) {
  launch({.name = "_Z4spinl",
          .stream = static_cast<uint32_t>(stream),
          .duration_ns = static_cast<uint64_t>(milliseconds) * kMillisecond});
}

void shaped() { launch({.name = "_Z6shapedPf", .is_shaped = true}); }

void misbehave(int stream, bool asserts) {
  launch({.name = asserts ? "_Z7checkedPi" : "_Z5strayPi",
          .stream = static_cast<uint32_t>(stream),
          .fault = asserts ? CUDA_ERROR_ASSERT : CUDA_ERROR_ILLEGAL_ADDRESS});
}

void meet_fault() { synchronize(); }

void fail_to_allocate(size_t bytes) {
  const cudaMalloc_v3020_params arguments{nullptr, bytes};
  call(
      kAllocate, nullptr, CUDA_ERROR_OUT_OF_MEMORY, [](uint32_t) {}, &arguments, words_of(0, bytes));
}

void fail() { launch({.name = "_Z4tickv"}, CUDA_ERROR_INVALID_VALUE); }

void transfer() {
  constexpr Function kFill{CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020, "cudaMemset",
                           CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, "cuMemsetD8_v2"};
  constexpr Function kFree{CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, "cudaFree",
                           CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, "cuMemFree_v2"};
  constexpr uint64_t kBytes = 1 << 20;
  CUdeviceptr memory = kOnDevice;
  add_transfer(kAllocate,
               {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                .bytes = kBytes,
                .detail = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION},
               words_of(&memory, kBytes));
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, kOnDevice, kPageable, 1000);
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, kOnDevice, kOnDevice, 2000);
  add_transfer(kFill, {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 4000}, words_of(memory, 'x', 4000));
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, kPageable, kOnDevice, 3000);
  add_transfer(kFree,
               {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                .bytes = kBytes,
                .detail = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE},
               words_of(memory));
}

void transfer_pinned() {
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, kOnDevice, kPinned, 500);
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, kPinned, kOnDevice, 500);
}

void begin_capture() {
  graph.clear();
  tool.are_nodes_kernels.clear();
  call_driver(
      CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, "cuStreamBeginCapture_v2", [] { capturing = 1; },
      nullptr, words_of(handle_of(0)));
}

void end_capture() {
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture", [] { capturing = 0; });
  CUgraphExec made = executable();
  const cuGraphInstantiateWithFlags_params arguments{&made, std::bit_cast<CUgraph>(uintptr_t{1})};
  const auto instantiate = [] {
    for (Work& node : graph) {
      const uint64_t original = std::exchange(node.graph_node, node.graph_node + (uint64_t{1} << 32));
      announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node.graph_node);
      announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node.graph_node, original);
    }
  };
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2, "cuGraphInstantiate_v2", instantiate, &arguments,
              words_of(arguments.phGraphExec, arguments.hGraph));
}

void replay() {
  const cuGraphLaunch_params arguments{executable()};
  call(
      {CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, "cudaGraphLaunch",
       CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
      nullptr, 0,
      [](uint32_t correlation) {
        if (!tool.traces_whole_graphs) {
          for (const Work& node : graph) {
            if (node.kind != CUPTI_ACTIVITY_KIND_INVALID) submit(node, correlation);
          }
          return;
        }
        Work whole{.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .duration_ns = 0};
        for (const Work& node : graph) whole.duration_ns += node.duration_ns;
        submit(whole, correlation);
      },
      &arguments, words_of(executable(), handle_of(0)));
}

void profile(bool is_on) {
  if (is_on) return call_driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, "cuProfilerStart", [] {});
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, "cuProfilerStop", [] {});
}

bool query(int stream) {
  return has_ended({CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020, "cudaStreamQuery",
                    CUPTI_DRIVER_TRACE_CBID_cuStreamQuery, "cuStreamQuery"},
                   handle_of(stream), locked([=] { return end_of(stream); }));
}

bool query_event() {
  return has_ended({CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020, "cudaEventQuery",
                    CUPTI_DRIVER_TRACE_CBID_cuEventQuery, "cuEventQuery"},
                   event_handle(), locked([] { return event.end_ns; }));
}

void renew_event() {
  CUevent made = event_handle();
  const cuEventCreate_params arguments{&made};
  call_driver(
      CUPTI_DRIVER_TRACE_CBID_cuEventCreate, "cuEventCreate", [] { locked([] { event = {}; }); }, &arguments,
      words_of(&made));
}

void record_event(int stream) {
  const cuEventRecord_params arguments{event_handle(), handle_of(stream)};
  const auto record = [=](uint32_t) {
    const std::lock_guard lock(mutex);
    event = {end_of(stream), (capturing >> stream & 1) != 0};
  };
  call({CUPTI_RUNTIME_TRACE_CBID_cudaEventRecord_v3020, "cudaEventRecord",
        CUPTI_DRIVER_TRACE_CBID_cuEventRecord, "cuEventRecord"},
       nullptr, 0, record, &arguments, words_of(arguments.hEvent, arguments.hStream));
}

void wait_for_event(int stream) { make_stream_wait(stream, CUDA_SUCCESS); }

void fail_to_wait() { make_stream_wait(0, CUDA_ERROR_INVALID_VALUE); }

void synchronize_event() {
  const cuEventSynchronize_params arguments{event_handle()};
  call(
      {CUPTI_RUNTIME_TRACE_CBID_cudaEventSynchronize_v3020, "cudaEventSynchronize",
       CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, "cuEventSynchronize"},
      nullptr, 0, [](uint32_t) { wait_until(locked([] { return event.end_ns; })); }, &arguments,
      words_of(event_handle()));
}

void synchronize_stream(int stream) {
  const cuStreamSynchronize_params arguments{handle_of(stream)};
  call(
      {CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, "cudaStreamSynchronize",
       CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, "cuStreamSynchronize"},
      nullptr, 0, [=](uint32_t) { wait_until(locked([=] { return end_of(stream); })); }, &arguments,
      words_of(arguments.hStream));
}

void synchronize() {
  call({CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, "cudaDeviceSynchronize",
        CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize"},
       nullptr, 0, [](uint32_t) { wait_until_idle(); });
}

void reset() {
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset_v2",
              wait_until_idle);
}

void collective() { launch({.name = "ncclDevKernel_AllReduce"}); }

extern "C" void* stand_in_stream() {
  start();
  return handle_of(0);
}

extern "C" void stand_in_launch_collective(void* /*stream*/, bool is_stuck) {
  // NCCL's wait for an event comes first.
  if (capturing != 0) submit({.kind = CUPTI_ACTIVITY_KIND_INVALID}, 0);
  launch({.name = "ncclDevKernel_AllReduce", .duration_ns = is_stuck ? 100 * kSecond : kMicrosecond});
}

}  // namespace gputap::test::device
