// rocprof's results.csv, its statistics and its JSON, as it writes them with --stats and tracing on.

#include "base/overloaded.h"
#include "formats/out/layout.h"
#include "formats/out/rocprof_common.h"
#include "formats/rocprof_names.h"

namespace gputap::formats {
namespace {

constexpr std::array<std::string_view, 17> kV1Columns{
    "Index", "KernelName", "gpu-id",    "queue-id",   "queue-index", "pid",       "tid", "grd", "wgr",
    "lds",   "scr",        "arch_vgpr", "accum_vgpr", "sgpr",        "wave_size", "sig", "obj"};

class RocprofV1Writer final : public Viewer {
 public:
  explicit RocprofV1Writer(Export& job)
      : job_(job),
        run_(job.timeline.run()),
        nodes_(run_),
        counters_(job.timeline),
        results_(job.out.open("results.csv")),
        json_(job.out.open("results.json")) {
    for (const std::string_view column : kV1Columns)
      results_ << (column != kV1Columns[0] ? "," : "") << in_quotes(column);
    counters_.write_names(results_, true);
    results_ << R"(,"DispatchNs","BeginNs","EndNs","CompleteNs","DurationNs")" << '\n';
    json_ << "{ \"traceEvents\":[{}\n";
  }

  void add_track(const Track& /*track*/) override {}

  void add(const Placed& placed) override {
    std::visit(Overloaded{[&](const Dispatch& kernel) { add_kernel(kernel, placed); },
                          [&](const Copy& copy) {
                            add_transfer(copy, rocprof_name_of(copy.direction).operation, placed);
                          },
                          [&](const Fill& fill) { add_transfer(fill, kRocprofFill, placed); },
                          [&](const Call& call) { add_call(call, placed); },
                          [&](const Range& range) { add_range(range, placed); },
                          [&](const auto& /*record*/) { job_.leave_out(placed.event); }},
               placed.event);
  }

  void add_untimed(const analysis::Event& event, Export& job) override {
    const auto* kernel = std::get_if<Dispatch>(&event);
    kernel != nullptr ? add_result(*kernel, Placed{event}) : job.leave_out(event);
  }

  void finish() {
    json_ << "],\n\"otherData\": {\n    \"CMD\": \"gputap export\"";
    std::set<uint32_t> written;
    for (const Agent& agent : run_.all<Agent>()) {
      const uint32_t node = nodes_.of({agent.process, agent.backend, agent.agent});
      if (!written.insert(node).second) continue;
      const auto fact = [&](std::string_view key, std::string_view value) {
        json_ << ",\n    \"Agent" << uint64_t{node} + 1 << '.' << key << "\": " << JsonString{value};
      };
      fact("Name", run_.text(agent.architecture));
      fact("MarketingName", run_.text(agent.name));
      fact("VendorName", run_.text(agent.vendor));
      fact("Node", std::to_string(node));
      fact("DeviceType", "GPU");
      if (agent.compute_units) fact("ComputeUnit", std::to_string(*agent.compute_units));
    }
    json_ << "\n  }\n}\n";
    write_statistics("results.stats.csv", kernels_);
    write_statistics("results.copy_stats.csv", copies_);
    write_statistics("results.hip_stats.csv", hip_calls_);
    write_statistics("results.hsa_stats.csv", hsa_calls_);
  }

 private:
  void add_result(const Dispatch& dispatch, const Placed& placed) {
    const RocprofKernel kernel(dispatch);
    const uint32_t node = nodes_.of_work(dispatch);
    results_.cells(kernel_count_++, in_quotes(placed.name(run_)), node, dispatch.queue,
                   queue_indices_[{dispatch.process, node, dispatch.queue}]++,
                   run_.process(dispatch.process).pid, dispatch.thread, kernel.grid, kernel.workgroup,
                   kernel.lds, kernel.scratch, kernel.vector_registers, kernel.accumulation_registers,
                   kernel.scalar_registers, kernel.wave_size, "0x0", "0x0");
    counters_.write_values(results_, 10, "None");
    (results_ << ',')
        .row(placed.launched != 0 ? std::min(placed.launched, placed.begin) : placed.begin, placed.begin,
             placed.end, placed.end, placed.end - placed.begin);
  }

  void add_kernel(const Dispatch& dispatch, const Placed& placed) {
    const RocprofKernel kernel(dispatch);
    const uint32_t node = nodes_.of_work(dispatch);
    const uint32_t lane = kRocprofFirstGpuLane + node;
    start_span(placed, lane, placed.name(run_), dispatch.process);
    argument("Index", kernel_count_);
    json_ << R"(,"KernelName":)" << JsonString{placed.name(run_)};
    argument("gpu-id", node);
    argument("queue-id", dispatch.queue);
    argument("tid", dispatch.thread);
    argument("grd", kernel.grid);
    argument("wgr", kernel.workgroup);
    argument("lds", kernel.lds);
    argument("scr", kernel.scratch);
    argument("arch_vgpr", kernel.vector_registers);
    argument("accum_vgpr", kernel.accumulation_registers);
    argument("sgpr", kernel.scalar_registers);
    argument("wave_size", kernel.wave_size);
    end_span(placed, lane, dispatch.correlation);
    add_result(dispatch, placed);
    kernels_.add(placed.name(run_), duration_of(dispatch));
  }

  void add_transfer(const auto& transfer, std::string_view name, const Placed& placed) {
    start_span(placed, kRocprofCopyLane, name, transfer.process);
    argument("dev-id", nodes_.of_work(transfer));
    argument("queue-id", transfer.queue);
    if (transfer.bytes) argument("bytes", *transfer.bytes);
    end_span(placed, kRocprofCopyLane, transfer.correlation);
    copies_.add(name, duration_of(transfer));
  }

  void add_call(const Call& call, const Placed& placed) {
    const std::string_view name = placed.name(run_);
    const uint32_t lane = is_hsa_call(name) ? kRocprofHsaLane : kRocprofHipLane;
    start_span(placed, lane, name, call.process);
    argument("tid", call.thread);
    end_span(placed, lane, call.correlation);
    (is_hsa_call(name) ? hsa_calls_ : hip_calls_).add(name, duration_of(call));
  }

  void add_range(const Range& range, const Placed& placed) {
    start_span(placed, kRocprofMarkerLane, placed.name(run_), range.process);
    argument("tid", range.thread);
    end_span(placed, kRocprofMarkerLane, 0);
  }

  // rocprof writes all these numbers as strings.
  void argument(std::string_view key, uint64_t value) { json_ << ",\"" << key << "\":\"" << value << '"'; }

  void start_span(const Placed& placed, uint32_t lane, std::string_view name, uint32_t process) {
    if (named_lanes_.insert(lane).second) {
      constexpr std::array<std::string_view, 4> kNames{"Markers and Ranges", "COPY", "CPU HIP API",
                                                       "CPU HSA API"};
      json_ << R"(,{"args":{"name":")";
      lane < kNames.size() ? json_ << kNames[lane] : json_ << "GPU" << lane - kRocprofFirstGpuLane;
      json_ << R"("},"ph":"M","pid":)" << lane << R"(,"name":"process_name","sort_index":)" << lane << "}\n";
    }
    json_ << R"(,{"ph":"X","name":)" << JsonString{name};
    argument("pid", lane);
    argument("tid", placed.track->tid);
    argument("ts", placed.begin / 1000);
    argument("dur", (placed.end - placed.begin) / 1000);
    json_ << R"(,"args":{"Name":)" << JsonString{name};
    argument("BeginNs", placed.begin);
    argument("EndNs", placed.end);
    argument("DurationNs", placed.end - placed.begin);
    argument("pid", run_.process(process).pid);
  }

  void end_span(const Placed& placed, uint32_t lane, uint64_t correlation) {
    argument("Correlation_ID", correlation);
    json_ << "}}\n";
    const auto flow = [&](std::string_view phase, uint32_t index) {
      json_ << R"(,{"ts":)" << placed.begin / 1000 << R"(,"ph":")" << phase << R"(","cat":"DataFlow","id":)"
            << Flow{placed.flow.call, index}.id() << R"(,"pid":)" << lane << R"(,"tid":)" << placed.track->tid
            << R"(,"name":"dep"})" << '\n';
    };
    if (is_rocprof_api_lane(lane)) {
      for (uint32_t index = 0; index < placed.flow.index; ++index) flow("s", index);
    } else if (placed.flow.call != 0) {
      flow("t", placed.flow.index);
    }
  }

  void write_statistics(const std::string& name, const Statistics& statistics) {
    Sink& out = job_.out.open(name);
    out << R"("Name","Calls","TotalDurationNs","AverageNs","Percentage")" << '\n';
    for (const auto& [text, entry] : statistics.sorted()) {
      // As Python prints it.
      std::string percent = fmt::format("{}", statistics.percent_of(entry));
      if (percent.find_first_of(".e") == std::string::npos) percent += ".0";
      out.row(in_quotes(text), entry.calls, entry.total, entry.total / entry.calls, percent);
    }
  }

  Export& job_;
  analysis::MergedRun& run_;
  NodeNumbers nodes_;
  CounterColumns counters_;
  Sink& results_;
  Sink& json_;
  uint64_t kernel_count_ = 0;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint64_t> queue_indices_;
  std::set<uint32_t> named_lanes_;
  Statistics kernels_;
  Statistics copies_;
  Statistics hip_calls_;
  Statistics hsa_calls_;
};

}  // namespace

void write_rocprof_v1(Export& job) {
  RocprofV1Writer writer(job);
  lay_out(job, writer);
  writer.finish();
}

}  // namespace gputap::formats
