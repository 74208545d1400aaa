#include "export/rocprof_v3_writer.h"

#include <tuple>

#include "export/kernel_renames.h"
#include "import/rocprof_names.h"

namespace gputap::formats {

const std::string_view kV3AgentColumns =
    "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base "
    "Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count Array_Count "
    "Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu "
    "Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor Num_Sdma_Engines "
    "Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute "
    "Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id "
    "Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y "
    "Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name "
    "Model_Name";

Decimals v3_percentage(double value) {
  return value >= 1     ? Decimals{value, 2}
         : value > 0.01 ? Decimals{value, 4}
                        : Decimals{value, 3, std::chars_format::scientific};
}

V3Writer::V3Writer(Export& job) : job_(job), nodes_(trace()), calls_(trace()) {
  for (const Device& device : trace().all<Device>()) node_of({device.process, device.backend, device.agent});
}

void V3Writer::play() {
  job_.events.play_records([&](const auto& record) { add(record); });
  if (totals_.empty() && trace().processes().size() > 1) totals_[1];
}

const std::map<uint32_t, V3Agent>& V3Writer::agents_of(uint32_t process) {
  if (!agents_[process].contains(0)) describe(process, 0, {});
  return agents_[process];
}

uint32_t V3Writer::node_of(const trace::DeviceKey& key) {
  const uint32_t node = nodes_.of(key);
  if (!agents_[std::get<0>(key)].contains(node)) describe(std::get<0>(key), node, trace().device(key));
  return node;
}

// Whatever ran kernels is a GPU to its readers.
void V3Writer::describe(uint32_t process, uint32_t node, const std::optional<Device>& gpu) {
  const Device device = gpu.value_or(Device());
  const uint64_t simds = device.simds_per_unit.value_or(0);
  const uint64_t waves = device.waves_per_unit.value_or(0);
  agents_[process][node] = {
      node,
      !gpu,
      device,
      {{"node_id", node},
       {"logical_node_id", node},
       {"cpu_cores_count", gpu ? 0 : options().host_cores},
       {"simd_count", simds * device.compute_units.value_or(0)},
       {"simd_per_cu", simds},
       {"max_waves_per_cu", waves},
       {"max_waves_per_simd", simds != 0 ? waves / simds : 0},
       {"num_xcc", device.dies.value_or(0)},
       {"num_shader_banks", device.shader_engines.value_or(0)},
       {"simd_arrays_per_engine", device.arrays_per_engine.value_or(0)},
       {"array_count", uint64_t{device.shader_engines.value_or(0)} * device.arrays_per_engine.value_or(0)},
       {"lds_size_in_kb", device.lds_bytes.value_or(0) >> 10},
       {"wave_front_size", device.wave_size.value_or(0)},
       {"cu_count", device.compute_units.value_or(0)},
       {"max_engine_clk_fcompute", device.clock_mhz.value_or(0)},
       {"workgroup_max_size", device.max_workgroup_size.value_or(0)}},
      {{"name", texts().text(device.architecture)},
       {"vendor_name", texts().text(device.vendor)},
       {"product_name", texts().text(device.name)},
       {"model_name", ""}}};
}

V3Event V3Writer::event_of(const auto& record, V3Domain domain, std::string_view operation) {
  V3Event event{domain, names_in(domain).name, operation, operation, record.process};
  event.begin = begin_of(record);
  event.end = trace().closed_end_of(record);
  if constexpr (requires { record.thread; }) event.thread = record.thread;
  if constexpr (requires { record.correlation; }) {
    event.correlation = record.correlation;
    if (const Call* call = event.thread == 0 ? calls_.find(trace::call_key(record)) : nullptr)
      event.thread = call->thread;
  }
  return event;
}

V3Event V3Writer::counted(const V3Event& event) {
  Totals& totals = totals_[event.process];
  totals.names[event.domain].add(event.name, event.end - event.begin);
  totals.domains.add(names_in(event.domain).name, event.end - event.begin);
  return event;
}

void V3Writer::add(const Dispatch& dispatch) {
  if (!options().has_kernel_trace && job_.events.counters().empty()) return;
  const V3Kernel kernel{dispatch, RocprofKernel(dispatch),
                        node_of({dispatch.process, dispatch.backend, dispatch.agent}),
                        kernel_ids_.try_emplace(dispatch.name.id, kernel_ids_.size() + 1).first->second,
                        options().renames != nullptr ? options().renames->of(dispatch) : StringId()};
  V3Event event = event_of(dispatch, V3Domain::kKernel, "KERNEL_DISPATCH_COMPLETE");
  event.name = kernel.marker ? texts().text(kernel.marker) : texts().demangled(dispatch.name);
  totals_.try_emplace(dispatch.process);
  write_kernel(dispatch.begin && options().has_kernel_trace ? counted(event) : event, kernel);
}

void V3Writer::add(const Copy& copy) {
  const auto side = [&](Maybe32 agent, Direction with_host) {
    if (copy.direction == with_host || copy.direction == Direction::kHostToHost) return 0U;
    return node_of({copy.process, copy.backend, agent.value_or(copy.agent)});
  };
  write_copy(counted(event_of(copy, V3Domain::kCopy, rocprof_name_of(copy.direction).v3)), copy,
             side(copy.source_agent, Direction::kHostToDevice),
             side(copy.destination_agent, Direction::kDeviceToHost));
}

void V3Writer::add(const Allocation& allocation) {
  // A pool's reserve and a tensor would count twice.
  if (allocation.kind == MemoryKind::kPoolReserve || allocation.kind == MemoryKind::kTensor ||
      allocation.action == MemoryAction::kFail)
    return job_.leave_out(allocation);
  const bool is_free = allocation.action == MemoryAction::kFree;
  const std::string_view operation = is_free ? "MEMORY_ALLOCATION_FREE" : "MEMORY_ALLOCATION_ALLOCATE";
  V3Event event = event_of(allocation, V3Domain::kAllocation, operation);
  // A trace has only its moment. Any call but HSA's own can hold several, and much else.
  if (const Call* call = calls_.find(trace::call_key(allocation))) {
    const std::string_view name = trace().string(call->name);
    if (is_hsa_call(name) && (name.ends_with("_allocate") || name.ends_with("_free")))
      std::tie(event.begin, event.end) = std::pair(begin_of(*call), end_of(*call));
  }
  write_allocation(counted(event), allocation,
                   is_free || !allocation.agent
                       ? 0
                       : node_of({allocation.process, allocation.backend, *allocation.agent}));
}

void V3Writer::add(const Call& call) {
  const std::string& name = texts().text(call.name);
  V3Event event = event_of(call, is_hsa_call(name) ? V3Domain::kHsa : V3Domain::kHip, name);
  event.kind = v3_kind_of_call(name);
  write_call(counted(event));
}

void V3Writer::add(const Range& range) {
  V3Event event = event_of(range, V3Domain::kMarker,
                           range.kind == RangeKind::kMark     ? "roctxMarkA"
                           : range.kind == RangeKind::kNested ? "roctxRangePushA"
                                                              : "roctxRangeStartA");
  event.kind = "MARKER_CORE_API";
  event.name = texts().text(range.name);
  write_call(counted(event));
}

}  // namespace gputap::formats
