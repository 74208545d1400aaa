// rocprofv2's file plugin. Its two versions differ only in the profiler's file, results_PID.csv.

#include <algorithm>
#include <queue>

#include "export/rocprof_common.h"
#include "import/rocprof_names.h"

namespace gputap::formats {
namespace {

constexpr uint64_t kLdsBlock = 512;

class RocprofV2Writer {
 public:
  RocprofV2Writer(Export& job, bool is_legacy)
      : job_(job),
        trace_(job.events.trace()),
        texts_(job.events.texts()),
        is_legacy_(is_legacy),
        files_(job, "{1}_{0}.csv"),
        nodes_(trace_),
        counters_(job.events) {}

  void run() {
    job_.events.play_records([&](const auto& record) { add(record); });
    end_ranges(UINT64_MAX);
    if (files_.empty()) results(job_.events.first_process());
  }

 private:
  struct RangeEnd {
    auto operator<=>(const RangeEnd&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

    uint64_t time;
    // Inverted, so that the inner one ends first.
    uint64_t inverted_id;
    uint32_t process;
  };

  Sink& trace_file(uint32_t process, std::string_view kind, std::string_view header) {
    return files_.open(process, kind, [&](Sink& out) { out << header << "\n\n"; });
  }

  Sink& results(uint32_t process) {
    return files_.open(process, "results", [&](Sink& out) {
      out << (is_legacy_
                  ? "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_"
                    "vgpr,sgpr,wave_size"
                  : "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,"
                    "Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Wave_Size,Kernel_Name,Start_Timestamp,"
                    "End_Timestamp,Correlation_ID");
      counters_.write_names(out, false);
      out << (is_legacy_ ? ",DispatchNs,BeginNs,EndNs,CompleteNs\n\n" : counters_.empty() ? "\n" : "\n\n");
    });
  }

  Sink& operations(uint32_t process) {
    return trace_file(process, "hcc_ops_trace",
                      "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID");
  }

  Sink& markers(uint32_t process) {
    return trace_file(process, "roctx_trace", "Domain,ROCTX_ID,Message,Timestamp");
  }

  Cell name_of(const Dispatch& dispatch) {
    // Its readers know of no doubled quotes.
    std::ranges::replace(name_ = texts_.demangled(dispatch.name), '"', '\'');
    return in_quotes(name_);
  }

  void write_launch(Sink& out, const Dispatch& dispatch) {
    const RocprofKernel kernel(dispatch);
    (out << ',')
        .cells(trace_.process(dispatch.process).pid, dispatch.thread, kernel.grid, kernel.workgroup,
               (kernel.lds + kLdsBlock - 1) / kLdsBlock * kLdsBlock, kernel.scratch, kernel.vector_registers,
               kernel.accumulation_registers, kernel.scalar_registers, kernel.wave_size);
  }

  void add(const Dispatch& dispatch) {
    const Likeness likeness = job_.events.likeness();
    const std::string_view name = names_.of(likeness, [&](Sink& words) { words << name_of(dispatch); });
    const std::string_view launch =
        launches_.of(likeness, [&](Sink& words) { write_launch(words, dispatch); });
    const uint32_t node = nodes_.of_work(dispatch);
    const uint64_t begin = begin_of(dispatch);
    const uint64_t end = end_of(dispatch);
    Sink& out = results(dispatch.process);
    if (is_legacy_) {
      out.cells(dispatch.id, name, node, dispatch.queue,
                queue_indices_[{dispatch.process, node, dispatch.queue}]++)
          << launch;
    } else {
      (out.cells(dispatch.id, node, dispatch.queue) << launch << ',')
          .cells(name, begin, end, dispatch.correlation);
    }
    counters_.write_values(out, 6, "");
    is_legacy_ ? (out << ',').row(0, begin, end, 0) : void(out << '\n');
    if (dispatch.begin)
      operations(dispatch.process)
          .row(R"(HIP_OPS_DOMAIN,"KernelExecution")", name, begin, end, dispatch.correlation);
  }

  void add_operation(const auto& work, std::string_view name) {
    operations(work.process)
        .row("HIP_OPS_DOMAIN", in_quotes(name), "", begin_of(work), end_of(work), work.correlation);
  }

  void add(const Copy& copy) {
    add_operation(copy, rocprof_name_of(copy.direction).operation);
    if (copy.backend != Backend::kHsa) return;
    trace_file(copy.process, "async_copy_trace",
               "Domain,Operation,Start_Timestamp,Stop_Timestamp,Correlation_ID")
        .row("HSA_OPS_DOMAIN", in_quotes("COPY"), begin_of(copy), end_of(copy), copy.correlation);
  }
  void add(const Fill& fill) { add_operation(fill, kRocprofFill); }
  void add(const Barrier& barrier) { add_operation(barrier, "Marker"); }

  void add(const Call& call) {
    const std::string& name = texts_.text(call.name);
    const auto word = [&](Sink& out) {
      out.cells(is_hsa_call(name) ? "HSA_API_DOMAIN" : "HIP_API_DOMAIN", in_quotes(name));
    };
    trace_file(call.process, is_hsa_call(name) ? "hsa_api_trace" : "hip_api_trace",
               "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID")
        .row(names_.of(job_.events.likeness(), word), begin_of(call), end_of(call), call.correlation);
  }

  // A range has a row for its start, and one with the same id and no message for its end. A mark has id 0.
  void add(const Range& range) {
    end_ranges(range.begin.value);
    const uint64_t id = range.kind != RangeKind::kMark ? ++range_count_ : 0;
    const std::string& name = texts_.text(range.name);
    markers(range.process)
        .row("ROCTX_DOMAIN", id, in_quotes(name.empty() ? "(unnamed)" : std::string_view(name)),
             range.begin.value);
    if (id != 0 && range.end) range_ends_.push({end_of(range), ~id, range.process});
  }

  void end_ranges(uint64_t until) {
    for (; !range_ends_.empty() && range_ends_.top().time <= until; range_ends_.pop()) {
      const RangeEnd& end = range_ends_.top();
      markers(end.process).row("ROCTX_DOMAIN", ~end.inverted_id, in_quotes(""), end.time);
    }
  }

  void add(const Counter& /*counter*/) {}
  void add(const auto& record) { job_.leave_out(record); }

  Export& job_;
  const trace::Trace& trace_;
  tables::Texts& texts_;
  bool is_legacy_;
  ProcessFiles files_;
  NodeNumbers nodes_;
  CounterColumns counters_;
  std::string name_;
  Phrases names_;
  Phrases launches_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint64_t> queue_indices_;
  uint64_t range_count_ = 0;
  std::priority_queue<RangeEnd, std::vector<RangeEnd>, std::greater<>> range_ends_;
};

}  // namespace

void write_rocprof_v2(Export& job) { RocprofV2Writer(job, false).run(); }

void write_rocprof_v2_legacy(Export& job) { RocprofV2Writer(job, true).run(); }

}  // namespace gputap::formats
