// What the rocprofiler libraries need of the HSA back end beyond the C API: counters that are read on demand,
// and a say in each dispatch. Any thread.
//
// Each library has its own C++ runtime, so no exception may pass between them. A failure is a message.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gputap {

template <class Value>
struct Outcome {
  Value value{};
  // Empty on success.
  std::string failure;
};

struct MetricInfo {
  std::string name;
  std::string description;
  // A derived metric has a formula, and a hardware counter the rest.
  std::string formula;
  std::string block;
  uint32_t instances = 1;
  // How many of the block's counters fit into a pass.
  uint32_t registers = 0;
};

struct EngineTrace {
  uint32_t shader_engine = 0;
  // In host memory that the GPU can reach too.
  std::shared_ptr<void> tokens;
  uint32_t bytes = 0;
};

struct Measurement {
  // One for each name, and NaN where there is none, as after a division by zero.
  std::vector<double> values;
  std::vector<EngineTrace> traces;
};

// Some metrics, or a thread trace, on one GPU. While there is one, no session can have the hardware's
// counters. It may outlive the runtime, and then fails.
class Meter {
 public:
  virtual ~Meter() = default;

  virtual bool is_derived(size_t metric) const noexcept = 0;

  // For the whole GPU, one meter at a time. Each takes effect behind the work in `queue`, which may be null,
  // and gives its failure. `stop` reads too.
  virtual std::string start(hsa_queue_t* queue) noexcept = 0;
  virtual std::string read(hsa_queue_t* queue) noexcept = 0;
  virtual std::string stop(hsa_queue_t* queue) noexcept = 0;
  // Waits for the latest `read` or `stop`, and gives the totals from `start` until then.
  virtual Outcome<Measurement> result(uint64_t limit_ns) noexcept = 0;
};

struct PacketInfo {
  const hsa_kernel_dispatch_packet_t* packet = nullptr;
  hsa_agent_t agent{};
  uint32_t node = 0;
  bool is_gpu = false;
  const hsa_queue_t* queue = nullptr;
  // As in records.
  uint32_t queue_id = 0;
  uint64_t index = 0;
  // The one that wrote the packet, which need not be the one that submits it.
  uint32_t thread = 0;
  // Null unless it runs a kernel, and empty for one without a name.
  const char* symbol = nullptr;
  // HIP's own kernels are copies and fills to gputap, and cannot be watched.
  bool can_be_watched = false;
  // False where earlier packets are submitted only together with this one.
  bool may_wait_for_earlier = true;
};

struct DispatchResult {
  // False where its queue or the runtime went before it had finished.
  bool has_run = false;
  // CLOCK_BOOTTIME, or 0 where the device gave none.
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  Outcome<Measurement> measurement;
};

struct Watch {
  // Empty to leave the dispatch alone. Runs once, on the one thread that runs them all, and must not throw.
  std::function<void(DispatchResult)> on_end;
  // Null to time it only. With one, the program's waits for that dispatch also wait for `on_end`.
  std::shared_ptr<Meter> meter;
};

// Never destroyed.
class QueueClient {
 public:
  // Before the device gets it, under the runtime's lock for the queue.
  virtual Watch on_packet(const PacketInfo& packet) noexcept = 0;
  virtual void on_queue_created(hsa_queue_t* queue) noexcept = 0;
  virtual void on_queue_ending(hsa_queue_t* queue) noexcept = 0;

 protected:
  ~QueueClient() = default;
};

struct HsaProfiling {
  // Whether the runtime is running, with gputap_initialize or a recorder there before its first queue. All
  // but the last four functions need that.
  bool (*is_ready)();
  // One of the runtime's, whose calls are not recorded. Null where there is none.
  void* (*function)(const char* name);
  // As the program's own call would.
  decltype(&hsa_queue_create) create_queue;
  // Null for a node that the runtime does not have.
  hsa_agent_t (*gpu_of_node)(uint32_t node);

  // Those that one pass can collect. They last for the life of the process.
  Outcome<std::span<const MetricInfo>> (*list_metrics)(hsa_agent_t gpu);
  Outcome<std::shared_ptr<Meter>> (*open_counters)(hsa_agent_t gpu, std::span<const std::string> names);
  Outcome<std::shared_ptr<Meter>> (*open_trace)(
      hsa_agent_t gpu, std::span<const hsa_ven_amd_aqlprofile_parameter_t> parameters, uint64_t buffer_bytes);

  // For a library whose OnLoad another tool has called: the last hsa_shut_down then stands for its OnUnload.
  void (*unload_at_shut_down)();
  // Call it again after loading a library with callbacks, whose static objects then outlast the last ones.
  void (*set_client)(QueueClient* client);
  void (*want_packets)(bool wanted);
  // Returns once the dispatches that have finished have had their `on_end`, or one of those is stuck. False,
  // at once, inside one.
  bool (*flush)();
};

}  // namespace gputap
