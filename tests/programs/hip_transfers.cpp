// hip_app's verbs that copy and fill in every way. Each transfer is announced as "FUNCTION ROUTE BYTES". This
// file is compiled with each release's own headers, where it has any.

#include "programs/hip_transfers.h"

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <array>
#include <barrier>
#include <vector>

#include "programs/hip_kernels.h"

namespace gputap::test {
namespace {

constexpr size_t kRoom = 16 << 20;
constexpr size_t kPitch = 1024;

struct Buffers {
  Buffers() {
    expect(hipStreamCreate(&stream) == hipSuccess && hipMalloc(&device, 2 * kRoom) == hipSuccess &&
               hipHostMalloc(&pinned, kRoom) == hipSuccess,
           "there are buffers");
    other = device + kRoom;
  }

  hipStream_t stream = nullptr;
  char* device = nullptr;
  char* other = nullptr;
  char* pinned = nullptr;
  char* pageable = (new std::vector<char>(2 * kRoom))->data();
};

// ROCm 7.2 aborts where it has pinned one address with two sizes, so each pitched copy has its own.
char* unused_host_memory() { return (new std::vector<char>(kPitch * 256))->data(); }

void succeeds(hipError_t status, const std::string& what) {
  expect(status == hipSuccess, what + " succeeds, not " + std::to_string(status));
}

int runtime_version() {
  int version = 0;
  succeeds(hipRuntimeGetVersion(&version), "HIP's version");
  return version;
}

void announce(const std::string& function, const std::string& route, size_t bytes) {
  say(function + " " + route + " " + std::to_string(bytes));
}

#define TRANSFER(route, bytes, function, ...) \
  (announce(#function, route, bytes), succeeds(function(__VA_ARGS__), #function))
// HIP reports these under their plain names.
#define PER_THREAD(route, bytes, function, ...)                                                         \
  if (auto* found = reinterpret_cast<decltype(&function##_spt)>(dlsym(RTLD_DEFAULT, #function "_spt"))) \
  (announce(#function, route, bytes), succeeds(found(__VA_ARGS__), #function))

void transfer_linear(const Buffers& b, size_t n) {
  for (char* host : {b.pageable, b.pinned}) {
    TRANSFER("up", n, hipMemcpy, b.device, host, n, hipMemcpyHostToDevice);
    TRANSFER("down", n, hipMemcpy, host, b.device, n, hipMemcpyDeviceToHost);
    TRANSFER("up", n, hipMemcpyAsync, b.device + 1, host + 2, n, hipMemcpyDefault, b.stream);
    TRANSFER("down", n, hipMemcpyWithStream, host, b.device, n, hipMemcpyDefault, b.stream);
    TRANSFER("host", n, hipMemcpy, b.pageable + kRoom, host, n, hipMemcpyHostToHost);
  }
  TRANSFER("device", n, hipMemcpy, b.other, b.device, n, hipMemcpyDeviceToDevice);
  TRANSFER("up", n, hipMemcpyHtoD, b.device, b.pageable, n);
  TRANSFER("up", n, hipMemcpyHtoDAsync, b.device, b.pinned, n, b.stream);
  TRANSFER("down", n, hipMemcpyDtoH, b.pageable, b.device, n);
  TRANSFER("down", n, hipMemcpyDtoHAsync, b.pinned, b.device, n, b.stream);
  TRANSFER("device", n, hipMemcpyDtoD, b.other + 1, b.device, n);
  TRANSFER("device", n, hipMemcpyDtoDAsync, b.other, b.device, n, b.stream);
  TRANSFER("fill", n, hipMemset, b.device + 3, 1, n);
  TRANSFER("fill", n, hipMemsetAsync, b.pinned, 1, n, b.stream);
  TRANSFER("fill", n, hipMemsetD8, b.device, 1, n);
  TRANSFER("fill", n / 2 * 2, hipMemsetD16Async, b.device, 1, n / 2, b.stream);
  TRANSFER("fill", n / 4 * 4, hipMemsetD32, b.device, 1, n / 4);
  PER_THREAD("up", n, hipMemcpy, b.device, b.pageable, n, hipMemcpyHostToDevice);
  PER_THREAD("fill", n, hipMemset, b.device, 1, n);
}

void transfer_symbols(const Buffers& b) {
  const void* table = kHipKernels.table;
  TRANSFER("up", 100, hipMemcpyToSymbol, table, b.pageable, 100, 8, hipMemcpyHostToDevice);
  TRANSFER("down", 101, hipMemcpyFromSymbol, b.pageable, table, 101, 8, hipMemcpyDeviceToHost);
  TRANSFER("device", 102, hipMemcpyToSymbolAsync, table, b.device, 102, 0, hipMemcpyDeviceToDevice, b.stream);
  TRANSFER("down", 103, hipMemcpyFromSymbolAsync, b.pinned, table, 103, 0, hipMemcpyDeviceToHost, b.stream);
}

hipMemcpy3DParms box(void* to, void* from, hipExtent extent) {
  return {.srcPtr{from, kPitch, kPitch, 64},
          .dstPtr{to, kPitch, kPitch, 64},
          .extent = extent,
          .kind = hipMemcpyDefault};
}

void transfer_pitched(const Buffers& b, size_t width) {
  const size_t n = width * 7;
  TRANSFER("up", n, hipMemcpy2D, b.device, kPitch, unused_host_memory(), kPitch, width, 7,
           hipMemcpyHostToDevice);
  TRANSFER("down", n, hipMemcpy2DAsync, b.pinned, kPitch, b.device, kPitch, width, 7, hipMemcpyDefault,
           b.stream);
  TRANSFER("device", n, hipMemcpy2D, b.other, kPitch, b.device, kPitch, width, 7, hipMemcpyDeviceToDevice);
  TRANSFER("host", n, hipMemcpy2D, b.pageable + kRoom, kPitch, b.pageable, kPitch, width, 7,
           hipMemcpyHostToHost);
  const hipMemcpy3DParms up = box(b.device, b.pinned, {width, 7, 3});
  const hipMemcpy3DParms within = box(b.other, b.device, {width, 7, 3});
  TRANSFER("up", n * 3, hipMemcpy3D, &up);
  TRANSFER("device", n * 3, hipMemcpy3DAsync, &within, b.stream);
  TRANSFER("fill", n, hipMemset2D, b.device, kPitch, 1, width, 7);
  TRANSFER("fill", n * 3, hipMemset3DAsync, up.dstPtr, 1, {width, 7, 3}, b.stream);
}

// Their structures changed in HIP 6.
void transfer_typed(const Buffers& b) {
  const hip_Memcpy2D flat{.srcMemoryType = hipMemoryTypeHost,
                          .srcHost = unused_host_memory(),
                          .srcPitch = kPitch,
                          .dstMemoryType = hipMemoryTypeDevice,
                          .dstDevice = b.device,
                          .dstPitch = kPitch,
                          .WidthInBytes = 64,
                          .Height = 5};
  const HIP_MEMCPY3D deep{.srcMemoryType = hipMemoryTypeDevice,
                          .srcDevice = b.device,
                          .srcPitch = kPitch,
                          .srcHeight = 64,
                          .dstMemoryType = hipMemoryTypeHost,
                          .dstHost = unused_host_memory(),
                          .dstPitch = kPitch,
                          .dstHeight = 64,
                          .WidthInBytes = 64,
                          .Height = 5,
                          .Depth = 3};
  TRANSFER("up", 320, hipMemcpyParam2D, &flat);
  TRANSFER("up", 320, hipMemcpyParam2DAsync, &flat, b.stream);
  TRANSFER("down", 960, hipDrvMemcpy3D, &deep);
  TRANSFER("down", 960, hipDrvMemcpy3DAsync, &deep, b.stream);
}

void transfer_peers(const Buffers& b) {
  char* far = nullptr;
  succeeds(hipSetDevice(1), "a second device");
  succeeds(hipMalloc(&far, kRoom), "its memory");
  succeeds(hipSetDevice(0), "the first device");
  for (const size_t n : {size_t{4096}, kRoom / 4}) {
    TRANSFER("peer", n, hipMemcpyPeer, far, 1, b.device, 0, n);
    TRANSFER("peer", n, hipMemcpyPeerAsync, b.device, 0, far, 1, n, b.stream);
  }
#if HIP_VERSION >= 70100000
  hipMemcpy3DPeerParms across{.srcPtr{b.device, kPitch, kPitch, 64},
                              .dstPtr{far, kPitch, kPitch, 64},
                              .dstDevice = 1,
                              .extent{64, 5, 3}};
  TRANSFER("peer", 960, hipMemcpy3DPeer, &across);
#endif
}

void transfer_newest([[maybe_unused]] const Buffers& b) {
#if HIP_VERSION >= 70100000
  TRANSFER("fill", 320, hipMemsetD2D8, b.device, kPitch, 1, 64, 5);
  TRANSFER("fill", 320, hipMemsetD2D16, b.device, kPitch, 1, 64, 5);
  TRANSFER("fill", 320, hipMemsetD2D32Async, b.device, kPitch, 1, 64, 5, b.stream);
  std::array<void*, 3> to{b.device, b.pinned, b.pageable + kRoom};
  std::array<void*, 3> from{b.pageable, b.other, b.pageable};
  std::array<size_t, 3> sizes{3 << 20, 200, 300};
  size_t failed = 0;
  announce("hipMemcpyBatchAsync", "up", sizes[0]);
  announce("hipMemcpyBatchAsync", "down", sizes[1]);
  TRANSFER("host", sizes[2], hipMemcpyBatchAsync, to.data(), from.data(), sizes.data(), 3, nullptr, nullptr,
           0, &failed, b.stream);
#endif
}

// None of these moves a byte.
void transfer_nothing(const Buffers& b) {
  succeeds(hipMemcpy(b.device, b.pageable, 0, hipMemcpyHostToDevice), "an empty copy");
  for (int twice = 0; twice < 2; ++twice)
    expect(hipMemcpy(nullptr, b.pageable, 8, hipMemcpyHostToDevice) != hipSuccess, "a copy to nowhere fails");
  expect(hipMemcpy3D(nullptr) != hipSuccess && hipGetLastError() != hipSuccess,
         "a copy without parameters fails");
}

void transfer_every_way() {
  const Buffers b;
  for (const size_t bytes : {size_t{4099}, size_t{5} << 20}) transfer_linear(b, bytes);
  transfer_symbols(b);
  for (const size_t width : {size_t{33}, size_t{256}}) transfer_pitched(b, width);
  if (runtime_version() / 10'000'000 == HIP_VERSION_MAJOR) transfer_typed(b);
  transfer_peers(b);
  transfer_newest(b);
  transfer_nothing(b);
  succeeds(hipDeviceSynchronize(), "waiting");
}

// Each is announced once, and the graph is launched twice.
void transfer_in_graph() {
  const Buffers b;
  hipGraph_t graph = nullptr;
  hipGraphExec_t runnable = nullptr;
  succeeds(hipStreamBeginCapture(b.stream, hipStreamCaptureModeGlobal), "capturing");
  TRANSFER("fill", 4096, hipMemsetAsync, b.device, 1, 4096, b.stream);
  // HIP up to 6.1 cannot capture it.
  if (runtime_version() >= 60'200'000)
    TRANSFER("fill", 1792, hipMemset2DAsync, b.device, kPitch, 1, 256, 7, b.stream);
  for (const size_t n : {size_t{4099}, size_t{2} << 20}) {
    TRANSFER("up", n, hipMemcpyAsync, b.device, b.pinned, n, hipMemcpyHostToDevice, b.stream);
    TRANSFER("device", n, hipMemcpyAsync, b.other, b.device, n, hipMemcpyDeviceToDevice, b.stream);
    TRANSFER("down", n, hipMemcpyAsync, b.pinned, b.other, n, hipMemcpyDeviceToHost, b.stream);
  }
  const hipMemcpy3DParms within = box(b.other, b.device, {256, 7, 3});
  TRANSFER("device", 5376, hipMemcpy3DAsync, &within, b.stream);
  succeeds(hipStreamEndCapture(b.stream, &graph), "the capture");
  succeeds(hipGraphInstantiate(&runnable, graph, nullptr, nullptr, 0), "the graph");
  for (int twice = 0; twice < 2; ++twice) succeeds(hipGraphLaunch(runnable, b.stream), "its launch");
  succeeds(hipStreamSynchronize(b.stream), "waiting");
}

// 5 rows of 64 words.
void fill_words_in_graph() {
  const Buffers b;
  hipGraph_t graph = nullptr;
  hipGraphNode_t node = nullptr;
  hipGraphExec_t runnable = nullptr;
  const hipMemsetParams fill{
      .dst = b.device, .elementSize = 4, .height = 5, .pitch = kPitch, .value = 1, .width = 64};
  succeeds(hipGraphCreate(&graph, 0), "a graph");
  succeeds(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill), "its node");
  succeeds(hipGraphInstantiate(&runnable, graph, nullptr, nullptr, 0), "the graph");
  succeeds(hipGraphLaunch(runnable, b.stream), "its launch");
  succeeds(hipStreamSynchronize(b.stream), "waiting");
}

}  // namespace

void add_transfer_verbs(Verbs& verbs) {
  verbs["every-transfer"] = [](auto&) { transfer_every_way(); };
  verbs["linear-transfers"] = [](auto& bytes) {
    transfer_linear(Buffers(), std::stoul(bytes));
    succeeds(hipDeviceSynchronize(), "waiting");
  };
  // For four threads. HIP 7.2 crashes by itself where a stream comes or goes during a call on the null
  // stream.
  verbs["transfers-together"] = [](auto& bytes) {
    static std::barrier all(4);
    const Buffers buffers;
    succeeds(hipStreamSynchronize(hipStreamPerThread), "making the thread's stream");
    all.arrive_and_wait();
    transfer_linear(buffers, std::stoul(bytes));
    succeeds(hipDeviceSynchronize(), "waiting");
    all.arrive_and_wait();
  };
  // Up and down, twice each: from pageable, pinned and registered memory.
  verbs["host-memories"] = [](auto& bytes) {
    const Buffers b;
    char* registered = (new std::vector<char>(kRoom))->data();
    succeeds(hipHostRegister(registered, kRoom, 0), "registering");
    for (char* host : {b.pageable, b.pageable, b.pinned, b.pinned + 8, registered, registered + 8}) {
      succeeds(hipMemcpyAsync(b.device, host, std::stoul(bytes), hipMemcpyDefault, b.stream), "a copy up");
      succeeds(hipMemcpy(host, b.device, std::stoul(bytes), hipMemcpyDeviceToHost), "a copy down");
    }
    succeeds(hipMemcpy(b.other, b.device, 8, hipMemcpyDeviceToDevice), "a copy within");
    succeeds(hipDeviceSynchronize(), "waiting");
    succeeds(hipGetLastError(), "every call");
  };
  verbs["graph-words"] = [](auto&) { fill_words_in_graph(); };
  verbs["graph-transfers"] = [](auto&) { transfer_in_graph(); };
}

}  // namespace gputap::test
