// rocprof's results.csv, its statistics and its JSON, by default as it writes them with --stats and tracing
// on.

#include "base/overloaded.h"
#include "export/layout.h"
#include "export/rocprof_common.h"
#include "export/rocprof_v1_database.h"
#include "import/rocprof_names.h"

namespace gputap::formats {
namespace {

constexpr std::array<std::string_view, 17> kV1Columns{
    "Index", "KernelName", "gpu-id",    "queue-id",   "queue-index", "pid",       "tid", "grd", "wgr",
    "lds",   "scr",        "arch_vgpr", "accum_vgpr", "sgpr",        "wave_size", "sig", "obj"};

constexpr std::array<std::string_view, 5> kV1TimeColumns{"DispatchNs", "BeginNs", "EndNs", "CompleteNs",
                                                         "DurationNs"};

class RocprofV1Writer final : public Viewer {
 public:
  explicit RocprofV1Writer(Export& job)
      : job_(job),
        trace_(job.events.trace()),
        texts_(job.events.texts()),
        nodes_(trace_),
        counters_(job.events),
        results_(open("csv")),
        json_(open("json")) {
    const bool is_rewritten = job.rocprof.has_statistics;
    for (const std::string_view column : kV1Columns)
      results_ << (column != kV1Columns[0] ? "," : "") << Cell{column, is_rewritten};
    counters_.write_names(results_, is_rewritten);
    for (const std::string_view column : time_columns()) results_ << ',' << Cell{column, is_rewritten};
    results_ << '\n';
    if (job.rocprof.path_of && is_rewritten) database_.emplace(job.out.reserve(job.rocprof.path_of(0, "db")));
    json_ << "{ \"traceEvents\":[{}\n";
  }

  void add_track(const Track& /*track*/) override {}
  bool has_samples() const override { return false; }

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

  void add_untimed(const Event& event, Export& job) override {
    const auto* kernel = std::get_if<Dispatch>(&event);
    kernel != nullptr ? add_result(*kernel, Placed{event}) : job.leave_out(event);
  }

  void finish() {
    json_ << "],\n\"otherData\": {\n    \"CMD\": \"gputap export\"";
    for (const auto& [node, agent] : agents_by_node()) {
      for (const auto& [title, value] : facts_of(agent, node)) {
        std::string key(title);
        std::erase(key, ' ');
        json_ << ",\n    \"Agent" << uint64_t{node} + 1 << '.' << key << "\": " << JsonString{value};
      }
    }
    json_ << "\n  }\n}\n";
    write_statistics("stats.csv", kernels_);
    write_statistics("copy_stats.csv", copies_);
    write_statistics("hip_stats.csv", hip_calls_);
    write_statistics("hsa_stats.csv", hsa_calls_);
    if (job_.rocprof.path_of) write_system(open("sysinfo.txt"));
    if (database_) database_->finish();
  }

 private:
  Sink& open(const std::string& kind) { return job_.open(0, kind, "results." + kind); }

  std::span<const std::string_view> time_columns() const {
    return std::span(kV1TimeColumns).first(job_.rocprof.has_statistics ? 5 : job_.rocprof.has_times ? 4 : 0);
  }

  // The processes of one machine each describe its devices.
  std::vector<std::pair<uint32_t, Device>> agents_by_node() {
    std::vector<std::pair<uint32_t, Device>> agents;
    std::set<uint32_t> known;
    for (const Device& agent : trace_.all<Device>()) {
      const uint32_t node = nodes_.of_work(agent);
      if (known.insert(node).second) agents.emplace_back(node, agent);
    }
    return agents;
  }

  // The part of rocminfo's listing that the trace knows.
  void write_system(Sink& out) {
    for (const auto& [node, agent] : agents_by_node()) {
      out << "*******\nAgent " << uint64_t{node} + 1 << "\n*******\n";
      for (const auto& [key, value] : facts_of(agent, node))
        out << fmt::format("  {:<25}{}\n", std::string(key) + ":", value);
    }
  }

  std::vector<std::pair<std::string_view, std::string>> facts_of(const Device& agent, uint32_t node) {
    std::vector<std::pair<std::string_view, std::string>> facts{{"Name", texts_.text(agent.architecture)},
                                                                {"Marketing Name", texts_.text(agent.name)},
                                                                {"Vendor Name", texts_.text(agent.vendor)},
                                                                {"Node", std::to_string(node)},
                                                                {"Device Type", "GPU"}};
    if (agent.compute_units) facts.emplace_back("Compute Unit", std::to_string(*agent.compute_units));
    return facts;
  }

  void add_result(const Dispatch& dispatch, const Placed& placed) {
    const RocprofKernel kernel(dispatch);
    const uint32_t node = nodes_.of_work(dispatch);
    const std::array<uint64_t, 13> numbers{node,
                                           dispatch.queue,
                                           queue_indices_[{dispatch.process, node, dispatch.queue}]++,
                                           trace_.process(dispatch.process).pid,
                                           dispatch.thread,
                                           kernel.grid,
                                           kernel.workgroup,
                                           kernel.lds,
                                           kernel.scratch,
                                           kernel.vector_registers,
                                           kernel.accumulation_registers,
                                           kernel.scalar_registers,
                                           kernel.wave_size};
    const std::array times{placed.launched != 0 ? std::min(placed.launched, placed.begin) : placed.begin,
                           placed.begin, placed.end, placed.end, placed.end - placed.begin};
    const Likeness likeness = job_.events.likeness();
    const auto word_numbers = [](Sink& out, std::span<const uint64_t> some) {
      for (const uint64_t number : some) out << ',' << number;
    };
    results_.cells(kernel_count_++,
                   result_names_.of(likeness,
                                    [&](Sink& out) {
                                      word_numbers(out << in_quotes(placed.name(texts_)),
                                                   std::span(numbers).first(2));
                                    }),
                   numbers[2])
        << result_shapes_.of(likeness, [&](Sink& out) { word_numbers(out, std::span(numbers).subspan(3)); });
    counters_.write_values(results_ << ",0x0,0x0", 10, "None");
    for (const uint64_t time : std::span(times).first(time_columns().size())) results_ << ',' << time;
    results_ << '\n';
    if (!database_) return;

    using Field = RocprofV1Database::Field;
    RocprofV1Database::Row row{{kV1Columns[0], kernel_count_ - 1}, {kV1Columns[1], placed.name(texts_)}};
    for (const uint64_t number : numbers) row.emplace_back(kV1Columns[row.size()], number);
    while (row.size() < kV1Columns.size()) row.emplace_back(kV1Columns[row.size()], "0x0");
    for (const std::optional<double>& value : counters_.values())
      row.emplace_back(counters_.names()[row.size() - kV1Columns.size()], value ? Field(*value) : Field());
    for (size_t at = 0; at < times.size(); ++at) row.emplace_back(kV1TimeColumns[at], times[at]);
    database_->add("KERN", row);
  }

  // `own` has the columns that differ between the tables.
  void store(const std::string& table, const auto& record, std::string_view name,
             const RocprofV1Database::Row& own) {
    RocprofV1Database::Row row{{"BeginNs", begin_of(record)},
                               {"EndNs", end_of(record)},
                               {"Name", name},
                               {"pid", uint64_t{trace_.process(record.process).pid}},
                               {"Index", record.correlation},
                               {"DurationNs", duration_of(record)}};
    row.insert(row.begin() + 2, own.begin(), own.end());
    database_->add(table, row);
  }

  void add_kernel(const Dispatch& dispatch, const Placed& placed) {
    const uint32_t node = nodes_.of_work(dispatch);
    const uint32_t lane = kRocprofFirstGpuLane + node;
    start_span(placed, lane, placed.name(texts_), dispatch.process);
    argument("Index", kernel_count_);
    json_ << kernel_arguments_.of(job_.events.likeness(), [&](Sink& out) {
      const RocprofKernel kernel(dispatch);
      out << R"(,"KernelName":)" << JsonString{placed.name(texts_)};
      for (const auto& [key, value] : std::initializer_list<std::pair<std::string_view, uint64_t>>{
               {"gpu-id", node},
               {"queue-id", dispatch.queue},
               {"tid", dispatch.thread},
               {"grd", kernel.grid},
               {"wgr", kernel.workgroup},
               {"lds", kernel.lds},
               {"scr", kernel.scratch},
               {"arch_vgpr", kernel.vector_registers},
               {"accum_vgpr", kernel.accumulation_registers},
               {"sgpr", kernel.scalar_registers},
               {"wave_size", kernel.wave_size}})
        argument(out, key, value);
    });
    end_span(placed, lane, dispatch.correlation);
    add_result(dispatch, placed);
    kernels_.add(placed.name(texts_), duration_of(dispatch));
  }

  void add_transfer(const auto& transfer, std::string_view name, const Placed& placed) {
    start_span(placed, kRocprofCopyLane, name, transfer.process);
    argument("dev-id", nodes_.of_work(transfer));
    argument("queue-id", transfer.queue);
    if (transfer.bytes) argument("bytes", *transfer.bytes);
    end_span(placed, kRocprofCopyLane, transfer.correlation);
    if (database_)
      store("COPY", transfer, name,
            {{"dev-id", uint64_t{nodes_.of_work(transfer)}}, {"queue-id", uint64_t{transfer.queue}}});
    copies_.add(name, duration_of(transfer));
  }

  void add_call(const Call& call, const Placed& placed) {
    const std::string_view name = placed.name(texts_);
    const uint32_t lane = is_hsa_call(name) ? kRocprofHsaLane : kRocprofHipLane;
    start_span(placed, lane, name, call.process);
    argument("tid", call.thread);
    end_span(placed, lane, call.correlation);
    if (database_) store(is_hsa_call(name) ? "HSA" : "HIP", call, name, {{"tid", uint64_t{call.thread}}});
    (is_hsa_call(name) ? hsa_calls_ : hip_calls_).add(name, duration_of(call));
  }

  void add_range(const Range& range, const Placed& placed) {
    start_span(placed, kRocprofMarkerLane, placed.name(texts_), range.process);
    argument("tid", range.thread);
    end_span(placed, kRocprofMarkerLane, 0);
  }

  // rocprof writes all these numbers as strings.
  [[gnu::always_inline]] static void argument(Sink& out, std::string_view key, uint64_t value) {
    out << ",\"" << key << "\":\"" << value << '"';
  }
  [[gnu::always_inline]] void argument(std::string_view key, uint64_t value) { argument(json_, key, value); }

  void start_span(const Placed& placed, uint32_t lane, std::string_view name, uint32_t process) {
    if (named_lanes_.insert(lane).second) {
      constexpr std::array<std::string_view, 4> kNames{"Markers and Ranges", "COPY", "CPU HIP API",
                                                       "CPU HSA API"};
      json_ << R"(,{"args":{"name":")";
      lane < kNames.size() ? json_ << kNames[lane] : json_ << "GPU" << lane - kRocprofFirstGpuLane;
      json_ << R"("},"ph":"M","pid":)" << lane << R"(,"name":"process_name","sort_index":)" << lane << "}\n";
    }
    const std::string_view quoted =
        json_names_.of(job_.events.likeness(), [&](Sink& out) { out << JsonString{name}; });
    json_ << R"(,{"ph":"X","name":)" << quoted;
    argument("pid", lane);
    argument("tid", placed.track->tid);
    argument("ts", placed.begin / 1000);
    argument("dur", (placed.end - placed.begin) / 1000);
    json_ << R"(,"args":{"Name":)" << quoted;
    argument("BeginNs", placed.begin);
    argument("EndNs", placed.end);
    argument("DurationNs", placed.end - placed.begin);
    argument("pid", trace_.process(process).pid);
  }

  void end_span(const Placed& placed, uint32_t lane, uint64_t correlation) {
    argument("Correlation_ID", correlation);
    json_ << "}}\n";
    const auto flow = [&](std::string_view phase, uint64_t index) {
      json_ << R"(,{"ts":)" << placed.begin / 1000 << R"(,"ph":")" << phase << R"(","cat":"DataFlow","id":)"
            << Flow{placed.flow.first, index}.id() << R"(,"pid":)" << lane << R"(,"tid":)"
            << placed.track->tid << R"(,"name":"dep"})" << '\n';
    };
    if (is_rocprof_api_lane(lane)) {
      for (uint64_t index = 0; index < placed.flow.index; ++index) flow("s", index);
    } else if (placed.flow.first != 0) {
      flow("t", placed.flow.index);
    }
  }

  void write_statistics(const std::string& kind, const Statistics& statistics) {
    Sink& out = open(kind);
    out << R"("Name","Calls","TotalDurationNs","AverageNs","Percentage")" << '\n';
    for (const auto& [text, entry] : statistics.sorted()) {
      // As Python prints it.
      std::string percent = fmt::format("{}", statistics.percent_of(entry));
      if (percent.find_first_of(".e") == std::string::npos) percent += ".0";
      out.row(in_quotes(text), entry.calls, entry.total, entry.total / entry.calls, percent);
    }
  }

  Export& job_;
  const trace::Trace& trace_;
  tables::Texts& texts_;
  NodeNumbers nodes_;
  CounterColumns counters_;
  Sink& results_;
  Sink& json_;
  std::optional<RocprofV1Database> database_;
  uint64_t kernel_count_ = 0;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint64_t> queue_indices_;
  std::set<uint32_t> named_lanes_;
  Phrases result_names_;
  Phrases result_shapes_;
  Phrases json_names_;
  Phrases kernel_arguments_;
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
