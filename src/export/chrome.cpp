// Chrome's JSON in Kineto's dialect. A folder gets a file for each process, as Holistic Trace Analysis and
// TraceLens expect of ranks.

#include "base/system.h"
#include "export/chrome_arguments.h"
#include "export/unique_names.h"
#include "export/values.h"

namespace gputap::formats {
namespace {

constexpr uint64_t kDay = 86'400 * kSecond;
// Above any correlation id, and still exact in a double.
constexpr uint64_t kOwnFlowIds = uint64_t{1} << 52;

struct Microseconds {
  uint64_t ns = 0;
};

Sink& operator<<(Sink& out, Microseconds time) {
  const uint64_t fraction = time.ns % 1000;
  out << time.ns / 1000 << (fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".") << fraction;
  // Perfetto multiplies by 1,000 in doubles and cuts off the rest. Where that would lose a nanosecond, a
  // further digit keeps it, and readers that round are not moved.
  const double read_back = static_cast<double>(time.ns) / 1000 * 1000;
  return read_back < static_cast<double>(time.ns) ? out << '3' : out;
}

// Kineto files the driver's calls apart from the runtime's.
bool is_driver_call(std::string_view name) { return name.starts_with("cu") && !name.starts_with("cuda"); }

class ChromeWriter final : public Viewer {
 public:
  explicit ChromeWriter(Export& job)
      : job_(job), trace_(job.events.trace()), texts_(job.events.texts()), arguments_(job.events) {
    // Times count from midnight. So they are exact in a double, and ranks that are exported apart still line
    // up.
    const trace::TimeAxis& axis = trace_.axis();
    base_wall_ns_ = (axis.begin_ns + axis.to_wall_ns.value_or(0)) / kDay * kDay;
    origin_ns_ = base_wall_ns_ - axis.to_wall_ns.value_or(0);
    for (const Device& agent : trace_.all<Device>())
      backends_[job.out.is_folder() ? agent.process : 0].insert({agent.process, agent.backend});
  }

  void add_track(const Track& track) override {
    rows_.push_back({&file_of(track.process), fmt::format(R"(","pid":{},"tid":{})", track.pid, track.tid)});
    if (track.kind == Track::Kind::kCounter) return;
    const bool is_process = track.tid == 0;
    start_event(track, 'M') << R"(,"name":")" << (is_process ? "process_name" : "thread_name")
                            << R"(","args":{"name":)" << JsonString{track.name} << "}}";
  }

  void add(const Placed& placed) override {
    const Track& track = *placed.track;
    const auto* call = std::get_if<Call>(&placed.event);
    const auto word_name = [&](Sink& words) {
      const std::string_view name = placed.name(texts_);
      words << R"(,"cat":")" << (call != nullptr && is_driver_call(name) ? "cuda_driver" : placed.category())
            << R"(","name":)" << JsonString{name} << R"(,"ts":)";
    };
    Sink& out = start_event(track, placed.is_instant ? 'i' : 'X');
    time_.clear();
    time_ << Microseconds{placed.begin - origin_ns_};
    out << names_.of(job_.events.likeness(), word_name) << time_.text();
    placed.is_instant ? out << R"(,"s":"t")" : out << R"(,"dur":)" << Microseconds{placed.end - placed.begin};
    arguments_.write(out << R"(,"args":)", placed);
    out << '}';

    // A file for each rank would hold only one end of each.
    if (!job_.out.is_folder()) add_collective_flows(placed);
    if (placed.flow.first == 0) return;
    if (call == nullptr) return add_flow(placed, placed.flow, 'f');
    for (uint64_t index = 0; index < placed.flow.index; ++index)
      add_flow(placed, {placed.flow.first, index}, 's');
  }

  void add_sample(const Track& counter, uint64_t time, double value) override {
    Sink& out = start_event(counter, 'C');
    out << R"(,"name":)" << JsonString{counter.name} << R"(,"ts":)" << Microseconds{time - origin_ns_}
        << R"(,"args":{"value":)" << (std::isfinite(value) ? value : 0) << "}}";
  }

  void finish() {
    if (files_.empty()) file_of(job_.events.first_process());
    for (auto& [process, file] : files_) *file.out << "\n]}\n";
  }

 private:
  struct File {
    Sink* out = nullptr;
    bool has_events = false;
    // Then correlation ids are unique in it.
    bool has_one_runtime = false;
  };

  struct Row {
    File* file = nullptr;
    std::string ids;
  };

  Sink& start_event(const Track& track, char phase) {
    const auto& [file, ids] = rows_[track.id - 1];
    return *file->out << (std::exchange(file->has_events, true) ? ",\n" : "\n") << R"({"ph":")" << phase
                      << ids;
  }

  // TraceLens takes a flow's id for the correlation id. Perfetto needs one for each arrow of a graph.
  void add_flow(const Placed& placed, Flow flow, char phase) {
    const auto correlation = [](const auto& record) -> uint64_t {
      if constexpr (requires { record.correlation; }) return record.correlation;
      return 0;
    };
    const bool is_by_correlation = flow.index == 0 && rows_[placed.track->id - 1].file->has_one_runtime;
    start_event(*placed.track, phase)
        << R"(,"cat":"ac2g","name":"ac2g","id":)"
        << (is_by_correlation ? std::visit(correlation, placed.event) : kOwnFlowIds + flow.id())
        << R"(,"ts":)" << time_.text() << (phase == 'f' ? R"(,"bp":"e"})" : "}");
  }

  void add_collective_flows(const Placed& placed) {
    for (const PlacedCollective& each : placed.collectives) {
      if (each.arrows == 0) continue;
      start_event(*placed.track, each.is_first  ? 's'
                                 : each.is_last ? 'f'
                                                : 't')
          << R"(,"cat":"collective","name":"collective","id":)" << each.arrows << R"(,"ts":)" << time_.text()
          << (each.is_last ? R"(,"bp":"e"})" : "}");
    }
  }

  // Process 0 stands for all.
  File& file_of(uint32_t number) {
    const uint32_t only = job_.out.is_folder() ? number : 0;
    File& file = files_[only];
    if (file.out != nullptr) return file;
    const Process process = trace_.process(number);
    const std::string name =
        process.rank ? fmt::format("rank-{}", *process.rank) : fmt::format("process-{}", process.pid);
    file.out = &job_.out.open(job_.out.is_folder() ? file_names_.claim(name, process) + ".json" : "");
    file.has_one_runtime = backends_[only].size() == 1;
    write_heading(*file.out, only,
                  job_.out.is_folder() || trace_.all<Process>().size() == 1 ? process.rank : Maybe32());
    return file;
  }

  void write_heading(Sink& out, uint32_t only, Maybe32 rank) {
    out << R"({"schemaVersion": 1,)";
    // Holistic Trace Analysis finds the rank by a pattern that has this blank.
    if (rank) out << '\n' << R"("distributedInfo": {"rank": )" << *rank << "},";
    out << '\n' << R"("gputap":{"origin_ns":)" << static_cast<int64_t>(origin_ns_) << R"(,"descriptions":[)";
    const char* separator = "\n";
    tables::for_each_description(trace_, [&](const FlatRow& row) {
      if (!belongs_to(row, only)) return;
      out << std::exchange(separator, ",\n") << R"({"table":")" << row.table.name << '"';
      for (const FlatColumn& column : row.table.columns) {
        const Value value = row.value(column, texts_);
        if (value.type != GPUTAP_VALUE_ABSENT) write_json(out << ",\"" << column.name << "\":", value);
      }
      out << '}';
    });
    out << "]},\n";
    write_devices(out, only);
    if (trace_.axis().to_wall_ns) out << R"("baseTimeNanoseconds":)" << base_wall_ns_ << ",\n";
    out << R"("displayTimeUnit":"ms",)" << '\n' << R"("traceEvents":[)";
  }

  // What is of no process goes into the first file.
  bool belongs_to(const FlatRow& row, uint32_t only) {
    const auto column = std::ranges::find(row.table.columns, "process", &FlatColumn::name);
    if (only == 0 || column == row.table.columns.end()) return true;
    const uint64_t process = row.value(*column, texts_).as.unsigned_number;
    return process == only || (process == 0 && files_.size() == 1);
  }

  void write_devices(Sink& out, uint32_t only) {
    std::set<uint32_t> written;
    out << R"("deviceProperties":[)";
    for (const Device& agent : trace_.all<Device>()) {
      if ((only != 0 && agent.process != only) || !written.insert(agent.index).second) continue;
      out << (written.size() > 1 ? "," : "") << R"({"id":)" << agent.index << R"(,"name":)"
          << JsonString{texts_.text(agent.name)};
      if (agent.memory_bytes) out << R"(,"totalGlobalMem":)" << *agent.memory_bytes;
      if (agent.compute_units) out << R"(,"numSms":)" << *agent.compute_units;
      if (agent.wave_size) out << R"(,"warpSize":)" << *agent.wave_size;
      if (agent.max_workgroup_size) out << R"(,"maxThreadsPerBlock":)" << *agent.max_workgroup_size;
      if (agent.lds_bytes) out << R"(,"sharedMemPerBlock":)" << *agent.lds_bytes;
      out << '}';
    }
    out << "],\n";
  }

  Export& job_;
  const trace::Trace& trace_;
  tables::Texts& texts_;
  ChromeArguments arguments_;
  uint64_t base_wall_ns_ = 0;
  // That midnight on the trace's clock, which can be before the clock began.
  uint64_t origin_ns_ = 0;
  std::map<uint32_t, File> files_;
  std::map<uint32_t, std::set<std::pair<uint32_t, Backend>>> backends_;
  UniqueNames file_names_;
  // By track.
  std::vector<Row> rows_;
  Phrases names_;
  // The begin of the event that is being added.
  Sink time_;
};

}  // namespace

void write_chrome(Export& job) {
  ChromeWriter writer(job);
  lay_out(job, writer);
  writer.finish();
}

}  // namespace gputap::formats
