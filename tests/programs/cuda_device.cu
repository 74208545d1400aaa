#undef NDEBUG
#include <array>
#include <cassert>
#include <string>
#include <vector>

#include "programs/cuda_device.h"
#include "programs/script.h"

// Their header is a package of its own.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void tick() {}

__global__ void spin(long nanoseconds) {
  const auto now = [] {
    long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long begin = now(); now() - begin < nanoseconds;) {
  }
}

__global__ void shaped(float* /*unused*/) {}

__global__ void checked(int* address) { assert(address != nullptr); }

__global__ void stray(int* address) { *address = 1; }

extern "C" __global__ void ncclDevKernel_AllReduce() {}

namespace gputap::test::device {
namespace {

std::array<cudaStream_t, 3> streams{};
cudaEvent_t event = nullptr;
cudaGraphExec_t graph = nullptr;

void check(cudaError_t error) {
  expect(error == cudaSuccess, std::string("CUDA succeeds, not ") + cudaGetErrorName(error));
}

}  // namespace

void start() { select(0); }

int count() {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  return devices;
}

void select(int index) {
  check(cudaSetDevice(index));
  for (cudaStream_t& stream : streams) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaEventCreate(&event));
  // Loading a kernel lazily would wait for one that hangs.
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, ::tick));
  check(cudaFuncGetAttributes(&attributes, ::spin));
}

void make_current(int index) { check(cudaSetDevice(index)); }

void tick(int stream) { ::tick<<<1, 32, 0, streams.at(stream)>>>(); }

void spin(int stream, long milliseconds) { ::spin<<<1, 1, 0, streams.at(stream)>>>(milliseconds * 1000000); }

void shaped() { ::shaped<<<dim3(2, 3, 4), dim3(8, 4, 2), 1024, streams[0]>>>(nullptr); }

void collective() { ncclDevKernel_AllReduce<<<1, 32, 0, streams[0]>>>(); }

void misbehave(int stream, bool asserts) {
  (asserts ? ::checked : ::stray)<<<1, 2, 0, streams.at(stream)>>>(nullptr);
}

void meet_fault() { expect(cudaDeviceSynchronize() != cudaSuccess, "the device has faulted"); }

void fail_to_allocate(size_t bytes) {
  void* memory = nullptr;
  expect(cudaMalloc(&memory, bytes) == cudaErrorMemoryAllocation, "the allocation fails");
  cudaGetLastError();
}

void fail() {
  ::tick<<<1, 1, 1 << 30, streams[0]>>>();
  expect(cudaGetLastError() != cudaSuccess, "the launch fails");
}

void transfer() {
  std::vector<char> host(4000);
  char* memory = nullptr;
  check(cudaMalloc(&memory, 1 << 20));
  check(cudaMemcpy(memory, host.data(), 1000, cudaMemcpyHostToDevice));
  check(cudaMemcpy(memory + 8192, memory, 2000, cudaMemcpyDeviceToDevice));
  check(cudaMemset(memory, 'x', 4000));
  check(cudaMemcpy(host.data(), memory, 3000, cudaMemcpyDeviceToHost));
  expect(host[2999] == 'x', "the fill arrives");
  check(cudaFree(memory));
}

void transfer_pinned() {
  char* host = nullptr;
  char* memory = nullptr;
  check(cudaMallocHost(&host, 500));
  check(cudaMalloc(&memory, 500));
  check(cudaMemcpy(memory, host, 500, cudaMemcpyHostToDevice));
  check(cudaMemcpy(host, memory, 500, cudaMemcpyDeviceToHost));
}

void begin_capture() { check(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal)); }

void end_capture() {
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(streams[0], &captured));
  check(cudaGraphInstantiate(&graph, captured, 0));
}

void replay() { check(cudaGraphLaunch(graph, streams[0])); }

void profile(bool is_on) { check(is_on ? cudaProfilerStart() : cudaProfilerStop()); }

bool query(int stream) { return cudaStreamQuery(streams.at(stream)) == cudaSuccess; }

bool query_event() { return cudaEventQuery(event) == cudaSuccess; }

void renew_event() {
  check(cudaEventDestroy(event));
  check(cudaEventCreate(&event));
}

void record_event(int stream) { check(cudaEventRecord(event, streams.at(stream))); }

void wait_for_event(int stream) { check(cudaStreamWaitEvent(streams.at(stream), event)); }

void fail_to_wait() {
  cudaStreamWaitEvent(streams[0], event, ~0U);
  expect(cudaGetLastError() != cudaSuccess, "the wait fails");
}

void synchronize_event() { check(cudaEventSynchronize(event)); }

void synchronize_stream(int stream) { check(cudaStreamSynchronize(streams.at(stream))); }

void synchronize() { check(cudaDeviceSynchronize()); }

void reset() {
  check(cudaDeviceReset());
  start();
}

}  // namespace gputap::test::device
