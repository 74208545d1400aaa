// rocprofv3's CSV, with the columns of ROCm 7.

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/words.h"
#include "export/rocprof_v3_writer.h"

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
constexpr std::string_view kAllocationColumns =
    "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp";

Decimals fixed_from(double least, double value) {
  return std::abs(value) >= least ? Decimals{value, 6} : Decimals{value, 8, std::chars_format::scientific};
}

struct AgentId {
  std::string_view type;
  uint32_t number = 0;
};

Sink& operator<<(Sink& out, AgentId agent) { return out << '"' << agent.type << ' ' << agent.number << '"'; }

class V3CsvWriter : public V3Writer {
 public:
  explicit V3CsvWriter(Export& job) : V3Writer(job), files_(job, "{0}_{1}.csv") {}

  void run() {
    play();
    if (files_.empty())
      file(job().events.first_process(), names_in(V3Domain::kKernel).trace_file, kKernelColumns);
    for (const auto& [process, each] : totals()) {
      for (const auto& [domain, statistics] : each.names)
        write_statistics(process, names_in(domain).statistics_file, statistics);
      if (!each.names.empty()) write_statistics(process, "domain_stats", each.domains);
    }
    std::set<uint32_t> processes;
    for (const Device& device : trace().all<Device>()) processes.insert(device.process);
    for (const uint32_t process : processes) {
      for (const auto& [node, agent] : agents_of(process))
        write_agent(file(process, "agent_info", kV3AgentColumns), agent);
    }
  }

 private:
  Sink& file(uint32_t process, std::string_view kind, std::string_view columns) {
    return files_.open(process, kind, [&](Sink& out) {
      for_each_word(columns, [&](std::string_view column, bool is_last) {
        out << in_quotes(column) << (is_last ? '\n' : ',');
      });
    });
  }

  Sink& file(const V3Event& event, std::string_view columns) {
    return file(event.process, names_in(event.domain).trace_file, columns);
  }

  AgentId agent_id(const V3Event& event, uint32_t node) {
    if (!options().numbers_agents_by_type) return {"Agent", node};
    const V3Agent& agent = agents_of(event.process).at(node);
    return {agent.is_host ? "CPU" : "GPU", agent.device.index};
  }

  static void write_shape(Sink& out, const V3Kernel& kernel) {
    const auto& [dispatch, sizes, node, id, marker] = kernel;
    out.cells(sizes.lds, sizes.scratch, sizes.vector_registers, sizes.accumulation_registers,
              sizes.scalar_registers, dispatch.workgroup_x.value_or(0), dispatch.workgroup_y.value_or(0),
              dispatch.workgroup_z.value_or(0), dispatch.grid_x, dispatch.grid_y, dispatch.grid_z);
  }

  void write_kernel(const V3Event& event, const V3Kernel& kernel) override {
    const auto& [dispatch, sizes, node, id, marker] = kernel;
    const AgentId agent = agent_id(event, node);
    if (options().has_kernel_trace) {
      const Likeness likeness = job().events.likeness();
      const auto word_place = [&](Sink& out) {
        out.cells(in_quotes(event.kind), agent, kernel.dispatch.queue, kernel.dispatch.queue);
      };
      // Under --kernel-rename the name is no steady column.
      const auto word_name = [&](Sink& out) { out.cells(kernel.id, in_quotes(event.name)); };
      file(event, kKernelColumns)
          .row(starts_.of(likeness, word_place), event.thread, dispatch.id,
               names_.of(marker ? 0 : likeness, word_name), event.correlation, event.begin, event.end,
               shapes_.of(likeness, [&](Sink& out) { write_shape(out, kernel); }));
    }
    for (const Counter& counter : job().events.counters()) {
      file(event.process, "counter_collection", kCounterColumns)
          .row(event.correlation, dispatch.id, agent, dispatch.queue, trace().process(event.process).pid,
               event.thread, sizes.grid, id, in_quotes(event.name), sizes.workgroup, sizes.lds, sizes.scratch,
               sizes.vector_registers, sizes.accumulation_registers, sizes.scalar_registers,
               in_quotes(texts().text(counter.name)), fixed_from(1, counter.value), event.begin, event.end);
    }
  }

  void write_copy(const V3Event& event, const Copy& copy, uint32_t from, uint32_t to) override {
    file(event, kCopyColumns)
        .row(in_quotes(event.kind), in_quotes(event.name), copy.queue, agent_id(event, from),
             agent_id(event, to), event.correlation, event.begin, event.end);
  }

  void write_allocation(const V3Event& event, const Allocation& record, uint32_t node) override {
    Sink& out = file(event, kAllocationColumns).cells(in_quotes(event.kind), in_quotes(event.name)) << ',';
    const bool is_free = record.action == MemoryAction::kFree;
    (is_free ? out << in_quotes("") : out << agent_id(event, node)) << ',';
    out.row(is_free ? 0 : record.bytes.value_or(0), in_quotes(fmt::format("{:#018x}", record.address)),
            event.correlation, event.begin, event.end);
  }

  void write_call(const V3Event& event) override {
    const auto word = [&](Sink& out) {
      out.cells(in_quotes(event.kind), in_quotes(event.name), trace().process(event.process).pid);
    };
    file(event, kCallColumns)
        .row(starts_.of(job().events.likeness(), word), event.thread, event.correlation, event.begin,
             event.end);
  }

  void write_statistics(uint32_t process, std::string_view kind, const Statistics& statistics) {
    Sink& out = file(process, kind, kStatisticsColumns);
    for (const auto& [name, entry] : statistics.sorted()) {
      out.row(in_quotes(name), entry.calls, entry.total,
              fixed_from(0.01, static_cast<double>(entry.total) / static_cast<double>(entry.calls)),
              v3_percentage(statistics.percent_of(entry)), entry.least, entry.greatest,
              fixed_from(0.01, entry.deviation()));
    }
  }

  static void write_agent(Sink& out, const V3Agent& agent) {
    for_each_word(kV3AgentColumns, [&](std::string_view column, bool is_last) {
      const std::string key = lower_case(column);
      if (key == "agent_type") {
        out << in_quotes(agent.is_host ? "CPU" : "GPU");
      } else if (agent.texts.contains(key)) {
        out << in_quotes(agent.texts.at(key));
      } else {
        out << (agent.numbers.contains(key) ? agent.numbers.at(key) : 0);
      }
      out << (is_last ? '\n' : ',');
    });
  }

  ProcessFiles files_;
  Phrases starts_;
  Phrases names_;
  Phrases shapes_;
};

}  // namespace

void write_rocprof_v3(Export& job) { V3CsvWriter(job).run(); }

}  // namespace gputap::formats
