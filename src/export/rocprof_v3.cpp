// rocprofv3's CSV, with the columns of ROCm 7.

#include <cmath>

#include "base/words.h"
#include "export/rocprof_common.h"
#include "import/rocprof_names.h"

namespace gputap::formats {
namespace {

constexpr std::string_view kKernelColumns =
    "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id "
    "Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count "
    "Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
constexpr std::string_view kCounterColumns =
    "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name "
    "Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Counter_Name "
    "Counter_Value Start_Timestamp End_Timestamp";
constexpr std::string_view kCallColumns =
    "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp";
constexpr std::string_view kCopyColumns =
    "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id Start_Timestamp "
    "End_Timestamp";
constexpr std::string_view kStatisticsColumns =
    "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev";
constexpr std::string_view kAgentColumns =
    "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base "
    "Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count Array_Count "
    "Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu "
    "Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor Num_Sdma_Engines "
    "Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute "
    "Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id "
    "Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y "
    "Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name "
    "Model_Name";

Decimals fixed_from(double least, double value) {
  return std::abs(value) >= least ? Decimals{value, 6} : Decimals{value, 8, std::chars_format::scientific};
}

Decimals percentage(double value) {
  return value >= 1     ? Decimals{value, 2}
         : value > 0.01 ? Decimals{value, 4}
                        : Decimals{value, 3, std::chars_format::scientific};
}

struct AgentId {
  uint32_t node = 0;
};

Sink& operator<<(Sink& out, AgentId agent) { return out << "\"Agent " << agent.node << '"'; }

struct Domain {
  // As in domain_stats.
  std::string_view name;
  std::string_view trace;
  std::string_view statistics;
};

constexpr Domain kKernelDomain{"KERNEL_DISPATCH", "kernel_trace", "kernel_stats"};
constexpr Domain kCopyDomain{"MEMORY_COPY", "memory_copy_trace", "memory_copy_stats"};
constexpr Domain kHipDomain{"HIP_API", "hip_api_trace", "hip_api_stats"};
constexpr Domain kHsaDomain{"HSA_API", "hsa_api_trace", "hsa_api_stats"};
constexpr Domain kMarkerDomain{"MARKER_API", "marker_api_trace", "marker_api_stats"};

class RocprofV3Writer {
 public:
  explicit RocprofV3Writer(Export& job)
      : job_(job),
        trace_(job.events.trace()),
        texts_(job.events.texts()),
        files_(job, "{0}_{1}.csv"),
        nodes_(trace_) {}

  void run() {
    job_.events.play_records([&](const auto& record) { add(record); });
    if (files_.empty()) file(1, kKernelDomain.trace, kKernelColumns);
    for (const auto& [key, statistics] : statistics_) write_statistics(key.first, key.second, statistics);
    write_agents();
  }

 private:
  Sink& file(uint32_t process, std::string_view kind, std::string_view columns) {
    return files_.open(process, kind, [&](Sink& out) {
      for_each_word(columns, [&](std::string_view column, bool is_last) {
        out << in_quotes(column) << (is_last ? '\n' : ',');
      });
    });
  }

  void count(uint32_t process, const Domain& domain, std::string_view name, uint64_t ns) {
    statistics_[{process, domain.statistics}].add(name, ns);
    statistics_[{process, "domain_stats"}].add(domain.name, ns);
  }

  void add(const Dispatch& dispatch) {
    const RocprofKernel kernel(dispatch);
    const std::string& name = texts_.demangled(dispatch.name);
    const AgentId agent{nodes_.of_work(dispatch)};
    const size_t id = kernel_ids_.try_emplace(name, kernel_ids_.size() + 1).first->second;
    file(dispatch.process, kKernelDomain.trace, kKernelColumns)
        .row(in_quotes(kKernelDomain.name), agent, dispatch.queue, dispatch.queue, dispatch.thread,
             dispatch.id, id, in_quotes(name), dispatch.correlation, begin_of(dispatch), end_of(dispatch),
             kernel.lds, kernel.scratch, kernel.vector_registers, kernel.accumulation_registers,
             kernel.scalar_registers, dispatch.workgroup_x.value_or(0), dispatch.workgroup_y.value_or(0),
             dispatch.workgroup_z.value_or(0), dispatch.grid_x, dispatch.grid_y, dispatch.grid_z);
    if (dispatch.begin) count(dispatch.process, kKernelDomain, name, duration_of(dispatch));
    for (const Counter& counter : job_.events.counters()) {
      file(dispatch.process, "counter_collection", kCounterColumns)
          .row(dispatch.correlation, dispatch.id, agent, dispatch.queue, trace_.process(dispatch.process).pid,
               dispatch.thread, kernel.grid, id, in_quotes(name), kernel.workgroup, kernel.lds,
               kernel.scratch, kernel.vector_registers, kernel.accumulation_registers,
               kernel.scalar_registers, in_quotes(texts_.text(counter.name)), fixed_from(1, counter.value),
               begin_of(dispatch), end_of(dispatch));
    }
  }

  void add(const Copy& copy) {
    const auto side = [&](Maybe32 agent, bool is_host) {
      return AgentId{is_host ? 0 : nodes_.of({copy.process, copy.backend, agent.value_or(copy.agent)})};
    };
    const bool is_on_host = copy.direction == Direction::kHostToHost;
    const std::string_view direction = rocprof_name_of(copy.direction).v3;
    file(copy.process, kCopyDomain.trace, kCopyColumns)
        .row(in_quotes(kCopyDomain.name), in_quotes(direction), copy.queue,
             side(copy.source_agent, is_on_host || copy.direction == Direction::kHostToDevice),
             side(copy.destination_agent, is_on_host || copy.direction == Direction::kDeviceToHost),
             copy.correlation, begin_of(copy), end_of(copy));
    count(copy.process, kCopyDomain, direction, duration_of(copy));
  }

  void add_span(const auto& record, const Domain& domain, std::string_view tag, uint64_t correlation,
                uint64_t end) {
    const std::string& name = texts_.text(record.name);
    file(record.process, domain.trace, kCallColumns)
        .row(in_quotes(tag), in_quotes(name), trace_.process(record.process).pid, record.thread, correlation,
             record.begin.value, end);
    count(record.process, domain, name, end - record.begin.value);
  }

  void add(const Call& call) {
    const std::string& name = texts_.text(call.name);
    const std::string_view tag = !is_hsa_call(name)             ? "HIP_RUNTIME_API"
                                 : name.starts_with("hsa_amd_") ? "HSA_AMD_EXT_API"
                                                                : "HSA_CORE_API";
    add_span(call, is_hsa_call(name) ? kHsaDomain : kHipDomain, tag, call.correlation, end_of(call));
  }

  void add(const Range& range) {
    add_span(range, kMarkerDomain, "MARKER_CORE_API", 0, trace_.closed_end_of(range));
  }
  void add(const Counter& /*counter*/) {}
  void add(const auto& record) { job_.leave_out(record); }

  void write_statistics(uint32_t process, std::string_view kind, const Statistics& statistics) {
    Sink& out = file(process, kind, kStatisticsColumns);
    for (const auto& [name, entry] : statistics.sorted()) {
      out.row(in_quotes(name), entry.calls, entry.total,
              fixed_from(0.01, static_cast<double>(entry.total) / static_cast<double>(entry.calls)),
              percentage(statistics.percent_of(entry)), entry.least, entry.greatest,
              fixed_from(0.01, entry.deviation()));
    }
  }

  void write_agents() {
    std::map<uint32_t, std::map<uint32_t, Device>> by_process;
    for (const Device& agent : trace_.all<Device>())
      by_process[agent.process][nodes_.of({agent.process, agent.backend, agent.agent})] = agent;
    for (auto& [process, agents] : by_process) {
      const bool has_host = agents.try_emplace(0).second;
      for (const auto& [node, agent] : agents)
        write_agent(file(process, "agent_info", kAgentColumns), node, agent, has_host && node == 0);
    }
  }

  // Whatever ran kernels is a GPU to its readers.
  void write_agent(Sink& out, uint32_t node, const Device& agent, bool is_host) {
    const std::map<std::string_view, uint64_t> numbers{
        {"Node_Id", node},
        {"Logical_Node_Id", node},
        {"Lds_Size_In_Kb", agent.lds_bytes.value_or(0) >> 10},
        {"Wave_Front_Size", agent.wave_size.value_or(0)},
        {"Cu_Count", agent.compute_units.value_or(0)},
        {"Max_Engine_Clk_Fcompute", agent.clock_mhz.value_or(0)},
        {"Workgroup_Max_Size", agent.max_workgroup_size.value_or(0)}};
    const std::map<std::string_view, std::string_view> texts{{"Agent_Type", is_host ? "CPU" : "GPU"},
                                                             {"Name", texts_.text(agent.architecture)},
                                                             {"Vendor_Name", texts_.text(agent.vendor)},
                                                             {"Product_Name", texts_.text(agent.name)},
                                                             {"Model_Name", ""}};
    for_each_word(kAgentColumns, [&](std::string_view column, bool is_last) {
      texts.contains(column) ? out << in_quotes(texts.at(column))
                             : out << (numbers.contains(column) ? numbers.at(column) : 0);
      out << (is_last ? '\n' : ',');
    });
  }

  Export& job_;
  const trace::Trace& trace_;
  tables::Texts& texts_;
  ProcessFiles files_;
  NodeNumbers nodes_;
  TextMap<size_t> kernel_ids_;
  // By process and file.
  std::map<std::pair<uint32_t, std::string_view>, Statistics> statistics_;
};

}  // namespace

void write_rocprof_v3(Export& job) { RocprofV3Writer(job).run(); }

}  // namespace gputap::formats
