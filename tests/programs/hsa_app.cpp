// A program that drives the HSA runtime itself; see script.h.

#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "../bench/peak_memory.h"
#include "programs/script.h"
#include "stand_ins/hsa_tool_tables.h"

namespace gputap::test {
namespace {

constexpr size_t kCopyBytes = 1 << 20;

struct Runtime {
  hsa_agent_t cpu;
  hsa_agent_t gpu;
  hsa_queue_t* queue;
  hsa_executable_t executable;
  void* host_memory;
  void* device_memory;
  uint64_t tick;
} hsa;

void check(hsa_status_t status) {
  expect(status == HSA_STATUS_SUCCESS, "HSA succeeds, not " + std::to_string(status));
}

hsa_signal_t new_signal(int64_t value = 1) {
  hsa_signal_t signal{};
  check(hsa_signal_create(value, 0, nullptr, &signal));
  return signal;
}

void wait_for(hsa_signal_t signal) {
  while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) !=
         0)
    continue;
}

void* allocate_on(hsa_agent_t agent) {
  hsa_amd_memory_pool_t pool{};
  const auto take_first = [](hsa_amd_memory_pool_t first, void* out) {
    *static_cast<hsa_amd_memory_pool_t*>(out) = first;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_agent_iterate_memory_pools(agent, take_first, &pool);
  void* memory = nullptr;
  check(hsa_amd_memory_pool_allocate(pool, kCopyBytes, 0, &memory));
  check(hsa_amd_agents_allow_access(1, &hsa.gpu, nullptr, memory));
  return memory;
}

uint64_t kernel_named(const char* name) {
  hsa_executable_symbol_t symbol{};
  uint64_t object = 0;
  check(hsa_executable_get_symbol_by_name(hsa.executable, name, &hsa.gpu, &symbol));
  check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  return object;
}

void load() {
  const int file = open(beside_program("hip_kernels.hsaco").c_str(), O_RDONLY);
  hsa_code_object_reader_t reader{};
  check(hsa_code_object_reader_create_from_file(file, &reader));
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                  &hsa.executable));
  check(hsa_executable_load_agent_code_object(hsa.executable, hsa.gpu, reader, nullptr, nullptr));
  check(hsa_executable_freeze(hsa.executable, nullptr));
  close(file);
  hsa.tick = kernel_named("_Z4tickPi.kd");
}

void start() {
  check(hsa_init());
  const auto note = [](hsa_agent_t agent, void* /*data*/) {
    hsa_device_type_t type{};
    check(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    (type == HSA_DEVICE_TYPE_GPU ? hsa.gpu : hsa.cpu) = agent;
    return HSA_STATUS_SUCCESS;
  };
  check(hsa_iterate_agents(note, nullptr));
  check(hsa_queue_create(hsa.gpu, 1024, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX, UINT32_MAX,
                         &hsa.queue));
  hsa.host_memory = allocate_on(hsa.cpu);
  hsa.device_memory = allocate_on(hsa.gpu);
  load();
}

// The header comes last, since it publishes the packet. Returns its index, for the doorbell.
template <class Packet>
int64_t write_packet(Packet packet, hsa_packet_type_t type, std::optional<uint64_t> place = {}) {
  const uint64_t index = place ? *place : hsa_queue_add_write_index_relaxed(hsa.queue, 1);
  while (index - hsa_queue_load_read_index_scacquire(hsa.queue) >= hsa.queue->size) std::this_thread::yield();
  Packet* slot = static_cast<Packet*>(hsa.queue->base_address) + index % hsa.queue->size;
  packet.header = HSA_PACKET_TYPE_INVALID;
  *slot = packet;
  __atomic_store_n(&slot->header, static_cast<uint16_t>(type | 1 << HSA_PACKET_HEADER_BARRIER),
                   __ATOMIC_RELEASE);
  return static_cast<int64_t>(index);
}

void ring(int64_t index) { hsa_signal_store_screlease(hsa.queue->doorbell_signal, index); }

int64_t write_dispatch(uint64_t kernel, hsa_signal_t signal = {}, std::optional<uint64_t> place = {}) {
  return write_packet(hsa_kernel_dispatch_packet_t{.setup = 1,
                                                   .workgroup_size_x = 64,
                                                   .workgroup_size_y = 1,
                                                   .workgroup_size_z = 1,
                                                   .grid_size_x = 128,
                                                   .grid_size_y = 1,
                                                   .grid_size_z = 1,
                                                   .kernel_object = kernel,
                                                   .completion_signal = signal},
                      HSA_PACKET_TYPE_KERNEL_DISPATCH, place);
}

void synchronise() {
  const hsa_signal_t done = new_signal();
  ring(write_packet(hsa_barrier_and_packet_t{.completion_signal = done}, HSA_PACKET_TYPE_BARRIER_AND));
  wait_for(done);
  check(hsa_signal_destroy(done));
}

void copy_up(hsa_signal_t signal) {
  check(hsa_amd_memory_async_copy(hsa.device_memory, hsa.gpu, hsa.host_memory, hsa.cpu, kCopyBytes, 0,
                                  nullptr, signal));
}

// One signal, used again at once for each. Says the times that the runtime gives the program.
void run_timed(const std::string& count, bool copies) {
  check(copies ? hsa_amd_profiling_async_copy_enable(true)
               : hsa_amd_profiling_set_profiler_enabled(hsa.queue, 1));
  const hsa_signal_t signal = new_signal();
  repeated([&] {
    hsa_signal_store_screlease(signal, 1);
    copies ? copy_up(signal) : ring(write_dispatch(hsa.tick, signal));
    wait_for(signal);
    hsa_amd_profiling_dispatch_time_t kernel{};
    hsa_amd_profiling_async_copy_time_t copy{};
    check(copies ? hsa_amd_profiling_get_async_copy_time(signal, &copy)
                 : hsa_amd_profiling_get_dispatch_time(hsa.gpu, signal, &kernel));
    say(std::to_string(kernel.start + copy.start) + " " + std::to_string(kernel.end + copy.end));
  })(count);
  check(hsa_signal_destroy(signal));
}

// One signal counts down over all of them, while a barrier holds the kernels back.
void run_counted(const std::string& count) {
  const hsa_signal_t gate = new_signal();
  const hsa_signal_t left = new_signal(2 * std::stol(count));
  ring(write_packet(hsa_barrier_and_packet_t{.dep_signal{gate}}, HSA_PACKET_TYPE_BARRIER_AND));
  repeated([&] { ring(write_dispatch(hsa.tick, left)); })(count);
  repeated([&] { copy_up(left); })(count);
  hsa_signal_store_screlease(gate, 0);
  wait_for(left);
  check(hsa_signal_destroy(left));
}

// They take their places at once, and have one doorbell.
void launch_together(const std::string& text) {
  const uint64_t count = std::stoul(text);
  const uint64_t first = hsa_queue_add_write_index_relaxed(hsa.queue, count);
  for (uint64_t index = first; index < first + count; ++index) write_dispatch(hsa.tick, {}, index);
  ring(static_cast<int64_t>(first + count - 1));
}

// What follows is ROCm 10's, as in its hsa_ext_amd.h; see stand_ins/rocm10.cpp.

template <class... Arguments>
hsa_status_t call_rocm10(AmdTable::Place place, Arguments... arguments) {
  const auto find = reinterpret_cast<void* (*)(uint32_t)>(dlsym(RTLD_DEFAULT, "rocm10_function"));
  return reinterpret_cast<hsa_status_t (*)(Arguments...)>(find(place))(arguments...);
}

// One of high priority on four compute units, which is used from then on, and one that cannot be made.
void create_described(const std::string& engine) {
  struct Descriptor {
    uint16_t version, flags;
    uint8_t engine;
    uint32_t bytes, priority;
    void *callback, *data;
    hsa_queue_t* queue;
    const uint32_t* mask;
    uint32_t type, scratch, mask_bits;
    std::array<uint32_t, 9> reserved;
  };
  const uint32_t mask = 0xf0;
  std::array descriptors{Descriptor{.version = 1, .bytes = 3 * 64, .priority = 1},
                         Descriptor{.version = 1,
                                    .engine = static_cast<uint8_t>(std::stoi(engine)),
                                    .bytes = 256 * 64,
                                    .priority = HSA_AMD_QUEUE_PRIORITY_HIGH,
                                    .mask = &mask,
                                    .mask_bits = 32}};
  expect(call_rocm10(AmdTable::kQueueCreate, hsa.gpu, descriptors.data(), 2U) ==
                 HSA_STATUS_ERROR_INVALID_ARGUMENT &&
             descriptors[0].queue == nullptr && descriptors[1].queue->size == 256,
         "the first error is returned, and the other queue is made");
  hsa.queue = descriptors[1].queue;
}

// Says the use count.
void acquire_counted() {
  uint32_t users = 0;
  check(call_rocm10(AmdTable::kCountedAcquire, hsa.gpu, HSA_QUEUE_TYPE_MULTI, HSA_AMD_QUEUE_PRIORITY_HIGH,
                    nullptr, nullptr, uint64_t{0}, &hsa.queue));
  check(call_rocm10(AmdTable::kQueueGetInfo, hsa.queue, 2U, &users));
  say(std::to_string(users));
}

// 1,000 bytes up, and a list of 200 and 300 down, under one signal.
void copy_batch(const std::string& type) {
  struct Operation {
    uint16_t version, type, entries;
    hsa_signal_t signal;
    void* from;
    uint64_t from_agent, to_agent;
    void* to;
    uint64_t bytes;
    std::array<uint64_t, 9> rest;
  };
  const auto word = [](const auto& list) { return reinterpret_cast<uint64_t>(list.data()); };
  const auto two = [](void* base) { return std::array<void*, 2>{base, static_cast<char*>(base) + 200}; };
  auto from = two(hsa.device_memory);
  auto to = two(hsa.host_memory);
  const std::array agents{hsa.cpu, hsa.cpu};
  const std::array<size_t, 2> sizes{200, 300};
  const hsa_signal_t left = new_signal(2);
  const std::array operations{
      Operation{1, static_cast<uint16_t>(std::stoi(type)), 0, left, hsa.host_memory, hsa.cpu.handle,
                hsa.gpu.handle, hsa.device_memory, 1000},
      Operation{1, 0, 2, left, from.data(), hsa.gpu.handle, word(agents), to.data(), word(sizes)}};
  check(call_rocm10(AmdTable::kBatchCopy, operations.data(), 2U, 0U, nullptr));
  wait_for(left);
}

// 5 by 3 by 2 clusters, each of 2 by 1 by 4 workgroups.
void launch_clusters(const std::string& format) {
  struct Packet {
    uint16_t header;
    uint8_t format, dimensions;
    std::array<uint16_t, 4> workgroup;
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    std::array<uint8_t, 4> cluster;
    uint64_t segments, kernel;
    std::array<uint64_t, 3> rest;
  };
  ring(write_packet(
      Packet{0, static_cast<uint8_t>(std::stoi(format)), 3, {8, 4, 2}, 5, 3, 2, {2, 1, 4}, 0, hsa.tick},
      HSA_PACKET_TYPE_VENDOR_SPECIFIC));
}

// As HIP does with DEBUG_CLR_DIRECT_DOORBELL.
void launch_with_hardware_doorbell() {
  volatile int64_t* doorbell = nullptr;
  const int64_t index = write_dispatch(hsa.tick);
  if (call_rocm10(AmdTable::kQueueGetInfo, hsa.queue, 1U, &doorbell) != HSA_STATUS_SUCCESS)
    return ring(index);
  *doorbell = index;
}

// For the benchmark, which leaves the device's part out.
uint64_t simulator_cpu_ns() {
  uint64_t total = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    uint64_t ns = 0;
    std::ifstream(thread.path() / "comm") >> name;
    std::ifstream(thread.path() / "schedstat") >> ns;
    total += name.starts_with("amdsim") ? ns : 0;
  }
  return total;
}

Verbs make_hsa_verbs() {
  Verbs verbs;
  verbs["init"] = [](auto&) { start(); };
  verbs["shut-down"] = [](auto&) { check(hsa_shut_down()); };
  verbs["destroy-queue"] = [](auto&) { check(hsa_queue_destroy(hsa.queue)); };
  verbs["queue-from"] = [](auto& name) {
    hsa.queue = reinterpret_cast<hsa_queue_t* (*)()>(dlsym(RTLD_DEFAULT, name.c_str()))();
  };
  verbs["reload"] = [](auto&) {
    check(hsa_executable_destroy(hsa.executable));
    load();
  };
  verbs["free"] = [](auto&) { check(hsa_amd_memory_pool_free(hsa.device_memory)); };
  verbs["launch"] = repeated([] { ring(write_dispatch(hsa.tick)); });
  verbs["launch-other"] = repeated([] { ring(write_dispatch(kernel_named("_Z6shapedPi.kd"))); });
  verbs["write-only"] = [](auto&) { write_dispatch(hsa.tick); };
  verbs["batch"] = [](auto& count) {
    int64_t last = 0;
    repeated([&] { last = write_dispatch(hsa.tick); })(count);
    ring(last);
  };
  verbs["together"] = launch_together;
  verbs["described-queue"] = create_described;
  verbs["acquire"] = [](auto&) { acquire_counted(); };
  verbs["release"] = [](auto&) { check(call_rocm10(AmdTable::kCountedRelease, hsa.queue)); };
  verbs["batch-copy"] = copy_batch;
  verbs["clusters"] = launch_clusters;
  verbs["direct-doorbell"] = [](auto&) { launch_with_hardware_doorbell(); };
  verbs["hang"] = [](auto&) { ring(write_dispatch(kernel_named("_Z7foreverPi.kd"))); };
  verbs["sync"] = [](auto&) { synchronise(); };
  verbs["timed"] = [](auto& count) { run_timed(count, false); };
  verbs["timed-copies"] = [](auto& count) { run_timed(count, true); };
  verbs["counted"] = run_counted;
  verbs["profiling-off"] = [](auto&) {
    check(hsa_amd_profiling_set_profiler_enabled(hsa.queue, 0));
    check(hsa_amd_profiling_async_copy_enable(false));
  };
  verbs["odd-copies"] = [](auto&) {
    const hsa_signal_t signal = new_signal();
    check(hsa_amd_memory_async_copy(hsa.device_memory, hsa.gpu, hsa.host_memory, hsa.cpu, 0, 0, nullptr,
                                    signal));
    expect(hsa_amd_memory_async_copy(hsa.device_memory, hsa.gpu, hsa.host_memory, hsa.cpu, 8, 1, nullptr,
                                     signal) != HSA_STATUS_SUCCESS,
           "a copy without its list of signals is refused");
    copy_up(signal);
    wait_for(signal);
  };
  verbs["poll"] = [](auto& count) {
    for (long left = std::stol(count); left > 0; --left) hsa_queue_load_read_index_relaxed(hsa.queue);
  };
  verbs["usage"] = [](auto&) {
    say(std::to_string(simulator_cpu_ns()) + " ns simulated, " + std::to_string(bench::peak_memory_mib()) +
        " MiB");
  };
  return verbs;
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) {
  return gputap::test::run_script(argc, argv, gputap::test::make_hsa_verbs());
}
