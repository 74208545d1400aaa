// An ordinary HIP program; see script.h. Each thread has its own device and stream.

#include <dlfcn.h>
#include <hip/hip_ext.h>
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "programs/hip_kernels.h"
#include "programs/hip_transfers.h"
#include "programs/script.h"

namespace gputap::test {
namespace {

thread_local hipStream_t stream = nullptr;
thread_local int* counter = nullptr;
thread_local hipGraphExec_t graph = nullptr;

void check(hipError_t status) { expect(status == hipSuccess, "HIP succeeds, not " + std::to_string(status)); }

// HIP 7.2 crashes by itself where a stream comes or goes during a call that waits for all streams.
std::shared_mutex stream_list;

void create_stream(hipStream_t& made) {
  const std::lock_guard lock(stream_list);
  check(hipStreamCreate(&made));
}

void use_device(int device) {
  check(hipSetDevice(device));
  create_stream(stream);
  check(hipMalloc(&counter, 8));
  check(hipMemsetAsync(counter, 0, 8, stream));
}

std::array<void*, 1> arguments() {
  if (counter == nullptr) use_device(0);
  return {&counter};
}

void launch(const void* kernel, dim3 blocks = 1, dim3 threads = 1, size_t shared_bytes = 0) {
  auto words = arguments();
  check(hipLaunchKernel(kernel, blocks, threads, words.data(), shared_bytes, stream));
}

// Six ticks.
void launch_every_way() {
  auto words = arguments();
  hipModule_t module = nullptr;
  hipFunction_t tick = nullptr;
  check(hipModuleLoad(&module, beside_program("hip_kernels.hsaco").c_str()));
  check(hipModuleGetFunction(&tick, module, "_Z4tickPi"));
  launch(kHipKernels.tick);
  check(hipExtLaunchKernel(kHipKernels.tick, 1, 1, words.data(), 0, stream, nullptr, nullptr, 0));
  check(hipLaunchCooperativeKernel(kHipKernels.tick, dim3(1), dim3(1), words.data(), 0, stream));
  check(hipModuleLaunchKernel(tick, 1, 1, 1, 1, 1, 1, 0, stream, words.data(), nullptr));
  check(hipExtModuleLaunchKernel(tick, 1, 1, 1, 1, 1, 1, 0, stream, words.data(), nullptr));
  check(hipConfigureCall(1, 1, 0, stream));
  check(hipSetupArgument(&counter, sizeof counter, 0));
  check(hipLaunchByPtr(kHipKernels.tick));
  check(hipStreamSynchronize(stream));
  check(hipModuleUnload(module));
}

// Large enough for a copy engine: 1 MiB up, 2 MiB down, with a fill and a copy on the device between.
void transfer() {
  constexpr size_t kMiB = 1 << 20;
  arguments();
  const std::shared_lock lock(stream_list);
  char* host = nullptr;
  char* device = nullptr;
  check(hipHostMalloc(&host, 3 * kMiB));
  check(hipMalloc(&device, 5 * kMiB));
  std::fill_n(host, kMiB, 'u');
  check(hipMemcpyAsync(device + 4 * kMiB, host, kMiB, hipMemcpyHostToDevice, stream));
  check(hipMemsetAsync(device + kMiB, 'f', kMiB, stream));
  check(hipMemcpyAsync(device, device + 4 * kMiB, kMiB, hipMemcpyDeviceToDevice, stream));
  check(hipMemcpyAsync(host + kMiB, device, 2 * kMiB, hipMemcpyDeviceToHost, stream));
  check(hipStreamSynchronize(stream));
  expect(host[kMiB] == 'u' && host[3 * kMiB - 1] == 'f', "the bytes arrive");
  check(hipFree(device));
  check(hipHostFree(host));
}

// Says the nanoseconds that HIP's own events measure for one kernel.
void launch_timed() {
  auto words = arguments();
  std::array<hipEvent_t, 2> events{};
  for (hipEvent_t& event : events) check(hipEventCreate(&event));
  check(hipExtLaunchKernel(kHipKernels.tick, 7, 1, words.data(), 0, stream, events[0], events[1], 0));
  check(hipEventSynchronize(events[1]));
  float milliseconds = 0;
  check(hipEventElapsedTime(&milliseconds, events[0], events[1]));
  say(std::to_string(static_cast<double>(milliseconds) * 1e6));
}

// Says how often it has asked.
void poll(bool uses_event) {
  hipEvent_t event = nullptr;
  if (uses_event) {
    check(hipEventCreate(&event));
    check(hipEventRecord(event, stream));
  }
  int polls = 1;
  for (; (uses_event ? hipEventQuery(event) : hipStreamQuery(stream)) == hipErrorNotReady; ++polls)
    usleep(1000);
  say(std::to_string(polls));
}

// Twice, so that the first error has not been fetched.
void fail_twice() {
  auto words = arguments();
  const hipError_t status = hipLaunchKernel(kHipKernels.tick, 1, 5000, words.data(), 0, stream);
  expect(hipLaunchKernel(kHipKernels.tick, 1, 5000, words.data(), 0, stream) == status, "it fails alike");
  if (auto* last_result = reinterpret_cast<hipError_t (*)()>(dlsym(RTLD_DEFAULT, "hipExtGetLastError")))
    expect(last_result() == status, "that is the last call's result");
  say(std::to_string(status));
}

void instantiate() {
  hipGraph_t captured = nullptr;
  check(hipStreamEndCapture(stream, &captured));
  check(hipGraphInstantiate(&graph, captured, nullptr, nullptr, 0));
}

// The stream waits for another, and then for a function on the host.
void wait_across_streams() {
  auto words = arguments();
  hipStream_t other = nullptr;
  hipEvent_t event = nullptr;
  std::atomic<bool> has_run{false};
  create_stream(other);
  check(hipEventCreate(&event));
  check(hipLaunchKernel(kHipKernels.shaped, {5, 3, 2}, {8, 4, 2}, words.data(), 512, other));
  check(hipEventRecord(event, other));
  check(hipStreamWaitEvent(stream, event, 0));
  const auto note = [](hipStream_t, hipError_t, void* flag) {
    *static_cast<std::atomic<bool>*>(flag) = true;
  };
  check(hipStreamAddCallback(stream, note, &has_run, 0));
  check(hipStreamSynchronize(stream));
  expect(has_run, "the callback has run");
  const std::lock_guard lock(stream_list);
  check(hipStreamDestroy(other));
}

// Streams and events have names, and are made when they are first used.
void add_dependency_verbs(Verbs& verbs) {
  static std::map<std::string, hipStream_t> streams{{"default", nullptr}, {"per-thread", hipStreamPerThread}};
  static std::map<std::string, hipEvent_t> events;
  const auto event = [](const std::string& name) {
    if (!events.contains(name))
      check(hipEventCreateWithFlags(&events[name], name.starts_with("untimed") ? hipEventDisableTiming : 0));
    return events[name];
  };
  verbs["on"] = [](auto& name) {
    arguments();
    if (!streams.contains(name)) create_stream(streams[name]);
    stream = streams[name];
  };
  verbs["destroy-stream"] = [](auto& name) { check(hipStreamDestroy(streams.extract(name).mapped())); };
  verbs["sync-stream"] = [](auto&) { check(hipStreamSynchronize(stream)); };
  verbs["record"] = [=](auto& name) { check(hipEventRecord(event(name), stream)); };
  verbs["launch-and-record"] = [=](auto& name) {
    auto words = arguments();
    check(hipExtLaunchKernel(kHipKernels.slow, 1, 1, words.data(), 0, stream, nullptr, event(name), 0));
  };
  verbs["await"] = [=](auto& name) { check(hipStreamWaitEvent(stream, event(name), 0)); };
  verbs["sync-event"] = [=](auto& name) { check(hipEventSynchronize(event(name))); };
  verbs["destroy-event"] = [](auto& name) { check(hipEventDestroy(events.extract(name).mapped())); };
  // A kernel that a test knows by its grid.
  verbs["grid"] = [](auto& blocks) { launch(kHipKernels.tick, static_cast<unsigned>(std::stoi(blocks))); };
}

Verbs make_hip_verbs() {
  Verbs verbs;
  add_dependency_verbs(verbs);
  add_transfer_verbs(verbs);
  verbs["device"] = [](auto& device) { use_device(std::stoi(device)); };
  verbs["next-device"] = [](auto&) {
    static std::atomic<int> taken{0};
    int count = 0;
    check(hipGetDeviceCount(&count));
    use_device(taken++ % count);
  };
  verbs["launch"] = repeated([] { launch(kHipKernels.tick); });
  verbs["launch-beside"] = repeated([] {
    thread_local hipStream_t other = nullptr;
    if (other == nullptr) create_stream(other);
    std::swap(stream, other);
    launch(kHipKernels.tick);
    std::swap(stream, other);
  });
  verbs["shaped"] = [](auto&) { launch(kHipKernels.shaped, {5, 3, 2}, {8, 4, 2}, 512); };
  verbs["wide"] = [](auto&) { launch(kHipKernels.tick, 125'000, 1024); };
  verbs["slow"] = [](auto&) { launch(kHipKernels.slow); };
  verbs["hang"] = [](auto&) { launch(kHipKernels.forever); };
  verbs["stray"] = [](auto&) {
    arguments();
    int* const own = std::exchange(counter, std::bit_cast<int*>(uintptr_t{0x7000}));
    launch(kHipKernels.tick);
    counter = own;
  };
  verbs["failed-allocation"] = [](auto& bytes) {
    void* memory = nullptr;
    expect(hipMalloc(&memory, std::stoul(bytes)) == hipErrorOutOfMemory, "the allocation fails");
  };
  verbs["bad-launch"] = [](auto&) {
    auto words = arguments();
    const hipError_t status = hipLaunchKernel(kHipKernels.tick, 1, 5000, words.data(), 0, stream);
    expect(status != hipSuccess && hipGetLastError() == status, "the launch fails, and is the last error");
    say(std::to_string(status));
  };
  verbs["cooperative"] = repeated([] {
    auto words = arguments();
    check(hipLaunchCooperativeKernel(kHipKernels.tick, dim3(2), dim3(64), words.data(), 0, stream));
  });
  // Each thread has a grid of its own, and says "THREAD BLOCKS".
  verbs["own-grid"] = [](auto& count) {
    static std::atomic<unsigned> taken{0};
    const unsigned blocks = ++taken;
    say(std::to_string(gettid()) + " " + std::to_string(blocks));
    repeated([&] { launch(kHipKernels.tick, blocks); })(count);
  };
  verbs["bad-launches"] = [](auto&) { fail_twice(); };
  verbs["poll"] = [](auto& what) { poll(what == "event"); };
  verbs["every-way"] = [](auto&) { launch_every_way(); };
  verbs["cross-wait"] = [](auto&) { wait_across_streams(); };
  verbs["transfer"] = [](auto&) { transfer(); };
  verbs["timed"] = repeated(launch_timed);
  verbs["flush"] = [](auto&) {};
  verbs["sync"] = [](auto&) { check(hipDeviceSynchronize()); };
  verbs["count"] = [](auto&) {
    int count = 0;
    check(hipStreamSynchronize(stream));
    const std::shared_lock lock(stream_list);
    check(hipMemcpy(&count, counter, sizeof count, hipMemcpyDeviceToHost));
    say(std::to_string(count));
  };
  verbs["capture"] = [](auto&) { check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal)); };
  verbs["instantiate"] = [](auto&) { instantiate(); };
  verbs["replay"] = repeated([] { check(hipGraphLaunch(graph, stream)); });
  return verbs;
}

}  // namespace

extern "C" void* stand_in_stream() {
  arguments();
  return stream;
}

extern "C" void stand_in_launch_collective(void* on, bool is_stuck) {
  int* unused = nullptr;
  std::array<void*, 1> words{&unused};
  check(hipLaunchKernel(is_stuck ? kHipKernels.forever : kHipKernels.collective, 1, 1, words.data(), 0,
                        static_cast<hipStream_t>(on)));
}

}  // namespace gputap::test

int main(int argc, char** argv) {
  return gputap::test::run_script(argc, argv, gputap::test::make_hip_verbs());
}
