// A program that drives the HSA runtime itself; see script.h.

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

#include "../bench/peak_memory.h"
#include "programs/script.h"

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
int64_t write_packet(Packet packet, hsa_packet_type_t type) {
  const uint64_t index = hsa_queue_add_write_index_relaxed(hsa.queue, 1);
  while (index - hsa_queue_load_read_index_scacquire(hsa.queue) >= hsa.queue->size) std::this_thread::yield();
  Packet* slot = static_cast<Packet*>(hsa.queue->base_address) + index % hsa.queue->size;
  packet.header = HSA_PACKET_TYPE_INVALID;
  *slot = packet;
  __atomic_store_n(&slot->header, static_cast<uint16_t>(type | 1 << HSA_PACKET_HEADER_BARRIER),
                   __ATOMIC_RELEASE);
  return static_cast<int64_t>(index);
}

void ring(int64_t index) { hsa_signal_store_screlease(hsa.queue->doorbell_signal, index); }

int64_t write_dispatch(uint64_t kernel, hsa_signal_t signal = {}) {
  return write_packet(hsa_kernel_dispatch_packet_t{.setup = 1,
                                                   .workgroup_size_x = 64,
                                                   .workgroup_size_y = 1,
                                                   .workgroup_size_z = 1,
                                                   .grid_size_x = 128,
                                                   .grid_size_y = 1,
                                                   .grid_size_z = 1,
                                                   .kernel_object = kernel,
                                                   .completion_signal = signal},
                      HSA_PACKET_TYPE_KERNEL_DISPATCH);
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
  verbs["reload"] = [](auto&) {
    check(hsa_executable_destroy(hsa.executable));
    load();
  };
  verbs["free"] = [](auto&) { check(hsa_amd_memory_pool_free(hsa.device_memory)); };
  verbs["launch"] = repeated([] { ring(write_dispatch(hsa.tick)); });
  verbs["write-only"] = [](auto&) { write_dispatch(hsa.tick); };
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
