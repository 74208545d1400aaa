#include "inject/backends/hsa/trace_profile.h"

#include <bit>

#include "base/system.h"
#include "counters/expression.h"
#include "inject/backends/hsa/devices.h"
#include "inject/core/agent.h"
#include "schema/att_header.h"

namespace gputap::hsa {
namespace {

// ROCm 5's header lacks those from 8 on, and its aqlprofile refuses them. So defaults are not passed.
enum TraceParameter : uint32_t {
  kTargetUnit = 0,
  kEngineMask = 5,
  kSimdSelection = 8,
  kOnlyOccupancy = 9,
  kCounterMask = 240,
  kCounterPeriod = 241,
  kCounterEvent = 242,
};

constexpr uint64_t kTracePage = 4096;

// By a copy engine. hsa_memory_copy runs a kernel, whose waves would show in the next dispatch's trace.
SharedMemory copy_from_device(hsa_agent_t gpu, hsa_ven_amd_aqlprofile_descriptor_t from) {
  hsa_ven_amd_aqlprofile_descriptor_t to{nullptr, from.size};
  SharedMemory staging = share_with(gpu, to);
  if (from.size == 0) return staging;
  const hsa_agent_t cpu = devices().by_pool(devices().shared_pool().handle).value_or(Device()).handle;
  hsa_signal_t done{};
  if (runtime.hsa_signal_create(1, 0, nullptr, &done) != HSA_STATUS_SUCCESS)
    throw counters::UsageError("no signal is left");
  const hsa_status_t status =
      runtime.hsa_amd_memory_async_copy(to.ptr, cpu, from.ptr, gpu, from.size, 0, nullptr, done);
  while (status == HSA_STATUS_SUCCESS && runtime.hsa_signal_load_scacquire(done) > 0)
    sleep_ns(20 * kMicrosecond);
  runtime.hsa_signal_destroy(done);
  if (status != HSA_STATUS_SUCCESS) throw counters::UsageError("the trace cannot be copied");
  return staging;
}

}  // namespace

bool TraceProfile::apply(const Parameter& parameter, counters::Inspecting& settings) {
  const auto name = static_cast<uint32_t>(parameter.parameter_name);
  if (name == kTargetUnit) settings.target_unit = parameter.value;
  if (name == kEngineMask) settings.engine_mask = parameter.value;
  return name == kTargetUnit || name == kEngineMask;
}

TraceProfile::TraceProfile(hsa_agent_t agent, std::shared_ptr<inject::Counting> counting,
                           std::vector<Parameter> others)
    : Profile(agent, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_TRACE),
      counting_(std::move(counting)),
      parameters_(std::move(others)) {
  const counters::Inspecting& settings = counting_->inspecting();
  const gputap::Device device = devices().record_of(agent);
  const uint32_t engines = std::min(device.shader_engines.value_or(32), 32U);
  is_gfx9_ = architecture_of(runtime, agent).starts_with("gfx9");
  engine_mask_ = settings.engine_mask & ((uint64_t{1} << engines) - 1);
  if (engine_mask_ == 0)
    throw counters::UsageError("the mask has none of this GPU's " + std::to_string(engines) +
                               " shader engines");
  add_parameter(kTargetUnit, settings.target_unit);
  add_parameter(kEngineMask, engine_mask_);
  if (settings.simd_mask != 0xf) add_parameter(kSimdSelection, settings.simd_mask);
  if (settings.only_occupancy != 0) add_parameter(kOnlyOccupancy, 1);
  if (const std::vector<counters::Wanted>* wanted = counting_->wanted_on(Backend::kHsa, device.agent)) {
    for (const counters::Wanted& counter : *wanted) add_parameter(kCounterEvent, counter.event);
    add_parameter(kCounterPeriod, settings.counter_period);
    if (settings.counter_mask != 0) add_parameter(kCounterMask, settings.counter_mask);
  }
  description.parameters = parameters_.data();
  description.parameter_count = static_cast<uint32_t>(parameters_.size());
  measure();

  // In the GPU's own memory, since waves stall while their tokens wait to be written.
  const uint64_t bytes = settings.buffer_bytes / kTracePage * kTracePage;
  void* address = nullptr;
  if (runtime.hsa_amd_memory_pool_allocate(devices().local_pool(agent), bytes, 0, &address) !=
      HSA_STATUS_SUCCESS)
    throw counters::UsageError("the GPU has no memory left for their buffer; give a smaller one");
  output = SharedMemory(address, runtime.hsa_amd_memory_pool_free);
  description.output_buffer = {address, static_cast<uint32_t>(bytes)};
  // aqlprofile keeps back a page for each of 64 engines that is not traced, and deals out the other pages.
  const auto traced = static_cast<uint64_t>(std::popcount(engine_mask_));
  bytes_per_engine_ = (bytes / kTracePage - (64 - traced)) / traced * kTracePage;
  make_packets();
}

void TraceProfile::add_parameter(uint32_t name, uint64_t value) {
  parameters_.push_back(
      {static_cast<hsa_ven_amd_aqlprofile_parameter_name_t>(name), static_cast<uint32_t>(value)});
}

std::string TraceProfile::fetch(const Sample& sample) const {
  const counters::Inspecting& settings = counting_->inspecting();
  const uint64_t header = gfx9_att_header(settings.simd_mask, settings.target_unit, sample.sample_id);
  std::string bytes(reinterpret_cast<const char*>(&header), is_gfx9_ ? sizeof header : 0);
  if (sample.trace_data.size != 0)
    bytes.append(static_cast<const char*>(copy_from_device(description.agent, sample.trace_data).get()),
                 sample.trace_data.size);
  return bytes;
}

// ROCm 5 also gives the others.
bool TraceProfile::is_chosen(const Sample& engine) const {
  return engine.sample_id < 32 && (engine_mask_ >> engine.sample_id & 1) != 0;
}

std::vector<EngineTrace> TraceProfile::traces() const {
  hsa_status_t status{};
  std::vector<EngineTrace> traces;
  for (const Sample& engine : samples(status)) {
    if (is_chosen(engine))
      traces.push_back(
          {engine.sample_id, copy_from_device(description.agent, engine.trace_data), engine.trace_data.size});
  }
  if (traces.empty()) throw counters::UsageError("aqlprofile gave no trace");
  return traces;
}

void TraceProfile::write_results(const Dispatch& dispatch, const Kernel* kernel) const {
  hsa_status_t status{};
  const std::vector<Sample> engines = samples(status);
  if (engines.empty()) inject::report_loss(LossCause::kVendorDropped, 1);
  Code* code = kernel != nullptr ? kernel->code.get() : nullptr;
  if (code != nullptr && !code->is_written) {
    if (inject::Writer out; out)
      code->is_written = out.write_capture({.code = code->number,
                                            .address = code->load_delta,
                                            .content = wire::Content::kAmdCode,
                                            .backend = Backend::kHsa},
                                           code->bytes);
  }
  for (const Sample& engine : engines) {
    if (!is_chosen(engine)) continue;
    const std::string bytes = fetch(engine);
    if (bytes.empty()) continue;
    // aqlprofile's status for a full buffer gets overwritten by that of the callback.
    const bool is_full = engine.trace_data.size + kTracePage > bytes_per_engine_;
    if (is_full) {
      counting_->explain(
          "a thread trace filled its buffer, and ends early; raise --thread-trace-buffer, or trace fewer "
          "shader engines or SIMDs");
      inject::report_loss(LossCause::kThreadTraceFull, 1);
    }
    if (inject::RecordSink* sink = inject::record_sink())
      sink->receive_thread_trace(dispatch, kernel != nullptr ? kernel->name.c_str() : "", engine.sample_id,
                                 bytes, is_full);
    if (inject::Writer out; out && inject::has_recorder())
      out.write_capture({.dispatch = dispatch.id,
                         .code = code != nullptr ? code->number : 0,
                         .shader_engine = engine.sample_id,
                         .content = wire::Content::kThreadTrace,
                         .backend = Backend::kHsa},
                        bytes);
  }
}

}  // namespace gputap::hsa
