// Parts of CUDA that the stand-in does not model, one for each argument. tests/gpu/test_features.py has what
// each must leave in a trace.

#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>

#define CHECK(call) check(static_cast<int>(call), #call)
#define DRIVER(function, ...)                                                                      \
  CHECK(reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))( \
      __VA_ARGS__))

// What a program that is compiled with a default stream for each thread calls.
extern "C" cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream);
extern "C" cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned flags);
extern "C" cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream);
extern "C" CUresult cuEventRecord_ptsz(CUevent event, CUstream stream);
extern "C" CUresult cuStreamSynchronize_ptsz(CUstream stream);

namespace {

constexpr size_t kGiB = size_t{1} << 30;
constexpr long kMillisecond = 1000000;

void check(int status, const char* call) {
  if (status == 0) return;
  std::fprintf(stderr, "%s gave %d\n", call, status);
  std::exit(99);
}

__device__ void wait_for(long nanoseconds) {
  const auto now = [] {
    long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long begin = now(); now() - begin < nanoseconds;) {
  }
}

}  // namespace

extern "C" {

__global__ void tick() {}

__global__ void spin(long nanoseconds) { wait_for(nanoseconds); }

__global__ void primary() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  wait_for(kMillisecond);
}

__global__ void dependent() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__global__ void touch(char* bytes, size_t size) {
  for (size_t at = (blockIdx.x * size_t{blockDim.x} + threadIdx.x) * 4096; at < size;
       at += gridDim.x * size_t{blockDim.x} * 4096)
    ++bytes[at];
}

__global__ void launcher(cudaGraphExec_t graph) { cudaGraphLaunch(graph, cudaStreamGraphTailLaunch); }

__global__ void count_down(cudaGraphConditionalHandle handle, int* left) {
  cudaGraphSetConditional(handle, --*left > 0 ? 1 : 0);
}
}

namespace {

cudaStream_t stream = nullptr;

template <class Body>
cudaGraph_t capture(const char* range, Body&& body) {
  cudaGraph_t graph = nullptr;
  nvtxRangePushA(range);
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  CHECK(cudaStreamEndCapture(stream, &graph));
  nvtxRangePop();
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

void launch_pair() {
  primary<<<1, 1, 0, stream>>>();
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, dependent));
}

void start_early() {
  for (int pair = 0; pair < 20; ++pair) launch_pair();
  const cudaGraphExec_t graph = instantiate(capture("pair", launch_pair));
  for (int pair = 0; pair < 5; ++pair) CHECK(cudaGraphLaunch(graph, stream));
}

void map_memory() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr address = 0;
  DRIVER(cuMemAddressReserve, &address, 4 * kGiB, 0, 0, 0);
  for (int round = 0; round < 2; ++round) {
    CUmemGenericAllocationHandle handle = 0;
    DRIVER(cuMemCreate, &handle, kGiB, &properties, 0);
    DRIVER(cuMemMap, address, kGiB, 0, handle, 0);
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    DRIVER(cuMemSetAccess, address, kGiB, &access, 1);
    DRIVER(cuMemRelease, handle);
    nvtxMarkA("still mapped");
    DRIVER(cuMemUnmap, address, kGiB);
  }
}

void use_pool() {
  cudaMemPool_t pool = nullptr;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  uint64_t value = UINT64_MAX;
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  for (const size_t bytes : {size_t{1000}, kGiB, kGiB / 2}) {
    void* memory = nullptr;
    CHECK(cudaMallocAsync(&memory, bytes, stream));
    CHECK(cudaFreeAsync(memory, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &value));
  std::printf("%lu\n", value);
  CHECK(cudaMemPoolTrimTo(pool, 0));
}

// Many threads fault at once, and make many more and smaller migrations than one does.
void migrate(int blocks, int threads) {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  // More managed memory than the device has free can hang it.
  CHECK(free < 4 * kGiB);
  char* bytes = nullptr;
  CHECK(cudaMallocManaged(&bytes, kGiB));
  std::memset(bytes, 1, kGiB);
  for (int round = 0; round < 2; ++round) {
    touch<<<blocks, threads, 0, stream>>>(bytes, kGiB);
    CHECK(cudaStreamSynchronize(stream));
  }
  CHECK(cudaMemPrefetchAsync(bytes, kGiB / 4, {cudaMemLocationTypeHost, 0}, 0, stream));
  CHECK(cudaStreamSynchronize(stream));
  CHECK(bytes[0] != 3);
  CHECK(cudaFree(bytes));
}

void update_graph() {
  const auto body = [] {
    tick<<<1, 1, 0, stream>>>();
    spin<<<1, 1, 0, stream>>>(1000);
  };
  const cudaGraph_t first = capture("first", body);
  const cudaGraphExec_t graph = instantiate(first);
  // It is still running when the graph changes.
  spin<<<1, 1, 0, stream>>>(200 * kMillisecond);
  CHECK(cudaGraphLaunch(graph, stream));
  cudaGraphExecUpdateResultInfo result{};
  CHECK(cudaGraphExecUpdate(graph, capture("second", body), &result));
  CHECK(cudaGraphLaunch(graph, stream));

  cudaGraphNode_t node = nullptr;
  size_t count = 1;
  CHECK(cudaGraphGetRootNodes(first, &node, &count));
  cudaKernelNodeParams parameters{};
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters));
  parameters.gridDim = 2;
  nvtxRangePushA("third");
  CHECK(cudaGraphExecKernelNodeSetParams(graph, node, &parameters));
  nvtxRangePop();
  CHECK(cudaGraphLaunch(graph, stream));
}

void launch_from_device() {
  const cudaGraphExec_t inner =
      instantiate(capture("inner", [] { spin<<<1, 1, 0, stream>>>(10 * kMillisecond); }),
                  cudaGraphInstantiateFlagDeviceLaunch);
  CHECK(cudaGraphUpload(inner, stream));
  const cudaGraphExec_t outer = instantiate(capture("outer", [=] { launcher<<<1, 1, 0, stream>>>(inner); }),
                                            cudaGraphInstantiateFlagDeviceLaunch);
  for (int round = 0; round < 3; ++round) {
    CHECK(cudaGraphLaunch(outer, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
}

void loop_on_device() {
  int* left = nullptr;
  const int rounds = 4;
  CHECK(cudaMalloc(&left, sizeof rounds));
  CHECK(cudaMemcpy(left, &rounds, sizeof rounds, cudaMemcpyHostToDevice));
  cudaGraph_t graph = nullptr;
  CHECK(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  CHECK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  spin<<<1, 1, 0, stream>>>(10 * kMillisecond);
  count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, left);
  CHECK(cudaStreamEndCapture(stream, nullptr));
  CHECK(cudaGraphLaunch(instantiate(graph), stream));
}

CUgreenCtx make_green_context() {
  CUdevResource all{};
  CUdevResource part{};
  unsigned groups = 1;
  DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, nullptr, 0, 8);
  CUdevResourceDesc description = nullptr;
  DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  CUgreenCtx context = nullptr;
  DRIVER(cuGreenCtxCreate, &context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  std::printf("%u\n", part.sm.smCount);
  return context;
}

CUstream make_stream_in(CUgreenCtx context) {
  CUstream own = nullptr;
  DRIVER(cuGreenCtxStreamCreate, &own, context, CU_STREAM_NON_BLOCKING, 0);
  return own;
}

void use_green_context() {
  const CUstream own = make_stream_in(make_green_context());
  nvtxNameCudaStreamA(own, "green");
  spin<<<1, 1, 0, own>>>(kMillisecond);
  CHECK(cudaStreamSynchronize(own));
  tick<<<1, 1, 0, stream>>>();
}

cudaEvent_t make_event() {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

void wait_in_default_streams() {
  const cudaEvent_t event = make_event();
  tick<<<1, 1>>>();
  tick<<<1, 1, 0, cudaStreamPerThread>>>();
  CHECK(cudaEventRecord(event));
  CHECK(cudaStreamWaitEvent(cudaStreamPerThread, event));
  CHECK(cudaEventRecord_ptsz(event, nullptr));
  CHECK(cudaStreamWaitEvent_ptsz(cudaStreamLegacy, event, 0));
  // Its first call comes before it has a context or a stream.
  std::thread([=] {
    CHECK(cudaStreamWaitEvent_ptsz(nullptr, event, 0));
    tick<<<1, 1, 0, cudaStreamPerThread>>>();
    DRIVER(cuEventRecord_ptsz, event, nullptr);
    DRIVER(cuStreamSynchronize_ptsz, nullptr);
  }).join();
  std::thread([] { CHECK(cudaDeviceSynchronize()); }).join();
  CHECK(cudaStreamSynchronize_ptsz(nullptr));
  CHECK(cudaStreamSynchronize(nullptr));
}

void wait_through_driver() {
  const CUevent event = make_event();
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  tick<<<1, 1, 0, stream>>>();
  DRIVER(cuEventRecordWithFlags, event, stream, 0);
  DRIVER(cuStreamWaitEvent, stream, event, 0);
  DRIVER(cuCtxWaitEvent, context, event);
  DRIVER(cuEventSynchronize, event);
  DRIVER(cuCtxRecordEvent, context, event);
  DRIVER(cuEventSynchronize, event);
  DRIVER(cuStreamSynchronize, stream);
  DRIVER(cuCtxSynchronize_v2, context);
}

void wait_for_values() {
  CUdeviceptr flag = 0;
  DRIVER(cuMemAlloc_v2, &flag, 4);
  tick<<<1, 1, 0, stream>>>();
  CUstreamBatchMemOpParams operations[2]{};
  operations[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, flag, {1}};
  operations[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, flag, {1}};
  for (const unsigned count : {1, 2}) DRIVER(cuStreamBatchMemOp_v2, stream, count, operations, 0);
  DRIVER(cuStreamWaitValue32_v2, stream, flag, 1, 0);
}

void wait_in_green_context() {
  const CUevent event = make_event();
  const CUgreenCtx green = make_green_context();
  const CUstream own = make_stream_in(green);
  CUcontext context = nullptr;
  DRIVER(cuCtxFromGreenCtx, &context, green);
  tick<<<1, 1, 0, stream>>>();
  tick<<<1, 1, 0, own>>>();
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaStreamWaitEvent(own, event));
  DRIVER(cuCtxWaitEvent, context, event);
  DRIVER(cuCtxSynchronize_v2, context);
  CHECK(cudaStreamSynchronize(own));
}

void name_streams() {
  nvtxNameCudaStreamA(stream, "compute");
  nvtxNameCudaStreamA(nullptr, "default");
  spin<<<1, 1, 0, stream>>>(1000);
  tick<<<1, 1>>>();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> features{
      {"early-start", start_early},
      {"mapped", map_memory},
      {"pool", use_pool},
      {"managed", [] { migrate(1, 1); }},
      {"managed-burst", [] { migrate(128, 128); }},
      {"graph-update", update_graph},
      {"device-graph", launch_from_device},
      {"device-loop", loop_on_device},
      {"green", use_green_context},
      {"default-streams", wait_in_default_streams},
      {"driver-waits", wait_through_driver},
      {"value-waits", wait_for_values},
      {"green-waits", wait_in_green_context},
      {"stream-names", name_streams},
      {"tick", [] { tick<<<1, 1, 0, stream>>>(); }},
      {"graph", [] {
         CHECK(cudaGraphLaunch(instantiate(capture("plain", [] { tick<<<1, 1, 0, stream>>>(); })), stream));
       }}};
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int word = 1; word < argc; ++word) features.at(argv[word])();
  CHECK(cudaDeviceSynchronize());
}
